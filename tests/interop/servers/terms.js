// Spelled out, not imported from the packages, so that the tests hold the wire to known values.

export const PAYEE = "0x1111111111111111111111111111111111111111";
export const OTHER_PAYEE = "0x2222222222222222222222222222222222222222";

export const BASE = "eip155:8453";
export const BASE_SEPOLIA = "eip155:84532";
export const MEGAETH = "eip155:4326";
export const TEMPO = "eip155:4217";

export const BASE_USDC = "0x833589fCD6eDb6E08f4c7C32D4f71b54bdA02913";
export const BASE_SEPOLIA_USDC = "0x036CbD53842c5426634e7929541eC2318f3dCF7e";
export const MEGAETH_USD = "0xFAfDdbb3FC7688494971a79cc65DCa3EF82079E7";
export const TEMPO_OUSD = "0x20c0000000000000000000006a37DA5C996874BE";
export const TEMPO_USDC = "0x20C000000000000000000000b9537d11c60E8b50";

/** Above 2^64, and the last digit is lost in a double. */
export const HUGE_AMOUNT = "25000000000000000001";

import { BASE, BASE_USDC, PAYEE, TEMPO, TEMPO_USDC } from "../servers/terms.js";

/** The expected x402 quote: USDC on Base unless `overrides` says otherwise. */
export function x402Quote(amount, overrides) {
  return { rail: "x402", scheme: "exact", network: BASE, asset: BASE_USDC, amount, pay_to: PAYEE, ...overrides };
}

/** The expected MPP quote: USDC.e on Tempo unless `overrides` says otherwise. */
export function mppQuote(amount, overrides) {
  return { rail: "mpp", scheme: "tempo", network: TEMPO, asset: TEMPO_USDC, amount, pay_to: PAYEE, ...overrides };
}

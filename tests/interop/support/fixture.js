/** Starts a seller for one test alone, so that its records hold that test's traffic only. */
export async function serve(t, start, options) {
  const seller = await start(options);
  t.after(() => seller.close());
  return seller;
}

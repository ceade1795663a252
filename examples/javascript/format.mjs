import { json } from "node:stream/consumers";

const { amount, currency, locale } = await json(process.stdin);
try {
  console.log(new Intl.NumberFormat(locale, { style: "currency", currency }).format(amount));
} catch (error) {
  // With a status other than 0, the model reads what was printed as the error.
  console.error(error.message);
  process.exitCode = 1;
}

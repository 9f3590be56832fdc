import js from "@eslint/js";
import stylistic from "@stylistic/eslint-plugin";
import globals from "globals";

const markup = ["innerHTML", "outerHTML", "insertAdjacentHTML"].map(
  (property) => ({ property, message: "Names from a target must stay text." }));

export default [js.configs.recommended, {
  languageOptions: { globals: globals.browser },
  plugins: { stylistic },
  rules: {
    "eqeqeq": "error",
    "no-restricted-properties": ["error", ...markup],
    "no-shadow": "error",
    "no-var": "error",
    "prefer-const": "error",
    "stylistic/max-len": ["error", 100],
    "stylistic/quotes": ["error", "double"],
    "stylistic/semi": "error",
  },
}];

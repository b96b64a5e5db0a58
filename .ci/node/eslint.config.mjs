import js from "@eslint/js";
import globals from "globals";

const page = "internal/server/explorer/static/**";

export default [
  js.configs.recommended,
  { ignores: [page], languageOptions: { globals: globals.node } },
  { files: [`${page}/*.js`, "**/explorer_client.cjs"], languageOptions: { globals: globals.browser } },
];

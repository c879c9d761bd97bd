import { defineConfig } from "eslint/config";
import typescript from "typescript-eslint";

export default defineConfig({
  files: ["src/**/*.ts", "bundle.js"],
  extends: [typescript.configs.recommendedTypeChecked, typescript.configs.stylisticTypeChecked],
  languageOptions: { parserOptions: { projectService: true } },
  // An empty string is as good as none, in many places.
  rules: { "@typescript-eslint/prefer-nullish-coalescing": "off" },
});

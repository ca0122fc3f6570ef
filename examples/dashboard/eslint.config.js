import typescript from "typescript-eslint";

export default [{ ignores: ["src/api.d.ts"] }, ...typescript.configs.recommended];

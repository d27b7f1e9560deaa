// `npm run build` writes these modules with infra/generate.js.

declare module '#generated/page' {
  export const script: string;
  export const style: string;
}

declare module '#generated/plugin-proto' {
  export const descriptor: import('protobufjs').INamespace;
}

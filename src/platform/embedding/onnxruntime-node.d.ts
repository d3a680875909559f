// Version 1.17.0 was published without its types. It is a CommonJS module whose exports are those of this package.
declare module 'onnxruntime-node' {
  export * from 'onnxruntime-common';
}

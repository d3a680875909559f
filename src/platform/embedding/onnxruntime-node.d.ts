// Version 1.17.0 was published without its types. It is a CommonJS module whose exports are those of this package.
declare module 'onnxruntime-node' {
  // eslint-disable-next-line afterthought/layout -- Only types are imported, and onnxruntime-node depends on it.
  export * from 'onnxruntime-common';
}

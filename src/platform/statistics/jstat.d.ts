declare module 'jstat' {
  const jStat: {
    studentt: { inv(probability: number, freedom: number): number };
    beta: { cdf(x: number, alpha: number, beta: number): number };
  };
  export default jStat;
}

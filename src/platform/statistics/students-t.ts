import jStat from 'jstat';

/**
 * How many standard errors lie between an estimate and each end of its 95% interval. Three queries need it in SQL,
 * where it is a table and a series. A test compares those with this.
 */
export function studentsT(freedom: number): number {
  return jStat.studentt.inv(0.975, freedom);
}

import jStat from 'jstat';

/**
 * How many standard errors lie between an estimate and each end of its 95% interval. Three queries need it in SQL,
 * where it is a table and a series. A test compares those with this. `tail` is the chance beyond each end.
 */
export function studentsT(freedom: number, tail = 0.025): number {
  return jStat.studentt.inv(1 - tail, freedom);
}

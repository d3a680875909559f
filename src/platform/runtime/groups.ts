/** Groups items by key, in order of first appearance. Node 20 has no `Map.groupBy`. */
export function byGroup<Item>(items: readonly Item[], groupOf: (item: Item) => string): Item[][] {
  const groups = new Map<string, Item[]>();
  for (const item of items) {
    const group = groups.get(groupOf(item)) ?? [];
    groups.set(groupOf(item), group);
    group.push(item);
  }
  return [...groups.values()];
}

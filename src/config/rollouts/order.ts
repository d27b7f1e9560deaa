/**
 * The names, each after those that it needs and otherwise as given; or a circle, which ends with the name that it
 * starts with. A need that is not a key is passed over.
 */
export function inOrder(needs: ReadonlyMap<string, readonly string[]>): { order: string[] } | { circle: string[] } {
  const done = new Set<string>();
  const trail: string[] = [];
  const visit = (name: string): string[] | undefined => {
    if (done.has(name) || !needs.has(name)) return undefined;
    if (trail.includes(name)) return [...trail.slice(trail.indexOf(name)), name];
    trail.push(name);
    for (const needed of needs.get(name) ?? []) {
      const circle = visit(needed);
      if (circle) return circle;
    }
    trail.pop();
    done.add(name);
    return undefined;
  };
  for (const name of needs.keys()) {
    const circle = visit(name);
    if (circle) return { circle };
  }
  return { order: [...done] };
}

/** The index of the first name that is also earlier in the list, or -1. */
export function firstRepeat(names: readonly string[]): number {
  return names.findIndex((name, index) => names.indexOf(name) < index);
}

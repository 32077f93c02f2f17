"""Prints the table of graphs: python3 write_graphs.py > graphs.csv"""

import random

NODES = 10
EDGES = 10
MOST_HOPS = 4
Edge = tuple[int, int]


def nodes_at(hops: int, start: int, edges: list[Edge]) -> list[int]:
    seen, frontier = {start}, {start}
    for _ in range(hops):
        frontier = {end for edge in edges if frontier.intersection(edge) for end in edge} - seen
        seen |= frontier
    return sorted(frontier)


def random_row(hops: int) -> list[int]:
    pairs = [(a, b) for a in range(NODES) for b in range(a)]
    while True:
        edges, start = random.sample(pairs, EDGES), random.randrange(NODES)
        if goals := nodes_at(hops, start, edges):
            return [*(end for edge in edges for end in edge), start, random.choice(goals), hops]


random.seed(0)
print(*(f"{end}{edge}" for edge in range(EDGES) for end in "ab"), "start,goal,hops", sep=",")
for row in range(600):
    print(*random_row(row % (MOST_HOPS + 1)), sep=",")

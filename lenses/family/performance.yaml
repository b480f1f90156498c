id: performance
axis: family
question: >-
  Where does the time, memory or number of remote calls grow so fast that a realistic workload
  stalls or fails? Name the quantity that grows, who controls it, how large it gets in real use, and
  the cost at that size.
counts:
  - Quadratic or worse work on input with no small bound, including backtracking patterns and
    recursion that solves one subproblem again and again.
  - A query, request or disk sync for each item, where the items run to hundreds.
  - A whole table, file or response is loaded to use a small part, or an interface that promises
    streaming buffers everything.
  - Blocking I/O or heavy work on a UI thread or event loop, or under a lock that all requests need.
  - A busy wait, a render or refetch loop that feeds itself, or fan-out with no limit.
  - A cache that never hits, or a cache or queue that only grows.
does_not_count:
  - Constant-factor savings that no user would notice.
  - Collections that are small by nature, and one-off work at build or start-up.
  - Cost that the task itself requires, or that the docs state.
how_it_hides:
  - The inner loop is one innocent call, such as contains, index-of, remove-first, a slice, a spread
    or string concatenation.
  - A property access is a lazy database load.
  - Each new chunk makes the parser rescan or copy everything received so far.
  - A client, formatter or compiled pattern is rebuilt for each item.
  - A cache key or dependency is a fresh object each time, so it never compares equal.
  - The fixtures have ten rows, and the oldest account has a million.
retire_when: >-
  CI has benchmarks at production sizes, with limits on time, memory and query counts.

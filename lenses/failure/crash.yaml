id: crash
axis: failure
question: >-
  Which reachable input or state makes this code crash, panic, hang or throw something its caller
  has no reason to expect? For each operation that can trap, trace its operands back to where they
  come from.
counts:
  - Null, nil or undefined is dereferenced; an unwrap, cast, assertion or lookup fails on data that
    can really occur.
  - An index or slice is out of range, a divisor is zero, or a conversion or overflow traps.
  - Use after free, double free, a dangling view or iterator, a read of uninitialised memory, a
    write to a nil map or closed channel.
  - A loop that can stop advancing, or recursion that a cycle never ends.
  - An error escapes a callback, thread, task or destructor and takes the process or worker with it.
does_not_count:
  - A deliberate, clear error for invalid arguments, or failing fast at start-up on bad
    configuration.
  - A trap that the types or every caller rule out. Look for the guard first.
  - Running out of memory on ordinary allocations.
how_it_hides:
  - First, last, max or reduce meets a collection that a filter has just emptied; a search or match
    finds nothing.
  - The error path itself fails, using a variable that only success sets.
  - The handler catches one error type, and the call can raise another.
  - A collection changes during iteration, or an index outlives the list that it was taken from.
  - A cast or annotation vouches for data that came from outside.
  - A rare branch calls a name or signature that does not exist in the version in use.
retire_when: >-
  Strict null checks, sanitizers and fuzzing of every entry point run in CI.

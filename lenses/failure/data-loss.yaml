id: data-loss
axis: failure
question: >-
  Where can data that a user or caller entrusted to this code be lost, overwritten or corrupted?
  Follow each value from entry to its last resting place, and at every step ask what remains if the
  next one fails or the process dies.
counts:
  - The only copy is destroyed before the new one is safe, as when an input is cleared before the
    send succeeds, a message is acknowledged before it is handled, or a file is truncated before it
    is rewritten.
  - Writes that belong together can be left half done, or a rollback restores only some of them.
  - A partial, stale or default object is saved over a complete one.
  - A delete or update reaches more than was meant, through a missing filter, an empty filter or a
    prefix match.
  - A copy, merge, conversion or round trip drops fields, items, order or precision.
does_not_count:
  - Eviction of what can be rebuilt, or a deletion that the user asked for.
  - Loss that the contract announces, such as sampling or a lossy format.
how_it_hides:
  - A failed load yields an empty value, and the next save makes it permanent.
  - Two distinct items map to one key or file name after normalising, so the later one wins.
  - The last partial batch, buffer or page is never flushed; a delayed save is pending at exit.
  - A field was added to the type, but not to its copy, serialiser or update statement.
  - A shallow copy shares its insides, so editing the draft changes the original.
  - An iterator or stream is consumed by a check before its real use.
retire_when: >-
  Every write path has a fault-injection test, and every conversion a round-trip test.

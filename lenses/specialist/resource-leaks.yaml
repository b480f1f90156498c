id: resource-leaks
axis: specialist
question: >-
  What does this code acquire and not always give back? For each file, socket, connection, lock,
  thread, process, timer or allocation, find its owner, and follow every way out, including errors,
  early returns and cancellation. Say what repeats and what runs out.
counts:
  - A path skips the close, free, unlock, rollback or return to the pool.
  - A thread, goroutine, task or child process waits for ever, or is never reaped.
  - A map, registry or queue gains an entry for each request or object and never drops it.
  - A reference cycle, timer or subscription keeps a finished object alive.
  - Temporary files pile up.
  - Something is released twice, while still in use, or by code that only borrowed it.
does_not_count:
  - One allocation that lasts as long as the process, or that a short-lived command leaves to its
    exit.
  - A resource that scope, a destructor or a documented new owner releases. Check the wrapper first.
  - Growth with a small natural bound.
how_it_hides:
  - The second acquisition fails and the first is not undone; a constructor throws, so nobody can
    call close.
  - An early return sits between the acquisition and the try or defer.
  - Deferred clean-up inside a loop waits for the end of the function.
  - A response body or cursor is closed only on success, or only when read to its end.
  - A handle is overwritten on reconnect, or by a failed reallocation.
  - The first close throws and the others are skipped.
  - The receiver has timed out, and the sender blocks for ever.
  - A weak map's value refers to its own key.
retire_when: >-
  Every resource is scoped by the language or a linter, and soak tests run under a leak detector.
triggers:
  patterns:
    - '\b(f?open|fdopen|opendir|popen|socket|accept|mmap|[mc]alloc|realloc|strdup|free|pthread_create)\(|\bdelete(\[\])? \w+;|Box::(leak|into_raw|from_raw)|mem::forget|ManuallyDrop|\bRc<RefCell|shared_from_this|Py_(INC|DEC)REF'
    - '\.(a?close|dispose|release|acquire|destroy|disconnect|shutdown|unlock|unsubscribe|recycle)\(|\b(get|open|new|create)_?(connection|pool|stream)\w*\(|\.(cursor|connect|begin(Tx)?)\(|\bmk[sd]temp|CreateTemp|createObjectURL|create(Read|Write)Stream'
    - '\bgo (func|[\w.]+\()|NewTicker|\bhttp\.(Get|Post)\(|\.Do\(req|(?-i:\.Query(Context)?\()|\bnet\.(Dial|Listen)|With(Cancel|Timeout)\(|(?-i:\b(Thread|spawn|Process)\()|Executors?[.(]|(Input|Output)Stream\(|File(Reader|Writer)\('
    - 'setInterval|addEventListener|addObserver|register(Receiver|Listener)|\.subscribe\(|scheduledTimer|CADisplayLink|\.sink\s*[({]|\bdeinit\b|\bvar delegate\b|GlobalScope'

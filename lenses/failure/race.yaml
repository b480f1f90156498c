id: race
axis: failure
question: >-
  Which interleaving of threads, tasks, requests or processes gives a wrong result here? List the
  shared state and who touches it. Name the two actors and the order of steps that goes wrong. On a
  single thread, every await and callback is a gap where others run.
counts:
  - Check-then-act or read-modify-write on shared memory, rows or files, with a gap between the
    steps.
  - A slow, older response lands after a newer one and replaces it.
  - State is guarded on some paths only, or by different locks, or touched from the wrong thread.
  - Deadlock through lock order, a callback made under a lock, or a wait that nobody will end.
  - A lost wake-up, or an object that is published before it is complete.
does_not_count:
  - State confined to one thread or actor with no suspension between the steps, or immutable once
    shared.
  - A type that is documented as not thread-safe, unless this code shares it.
  - A race whose outcomes are all right, such as computing one value twice.
how_it_hides:
  - Each call on a concurrent map or atomic is safe, and the pair of calls is not.
  - A value read before an await is used after it, when the selection, account or list has changed.
  - A getter takes the lock and returns the live collection; a lock is copied, or made anew for each
    call.
  - Per-request data sits in a global, a singleton or a reused buffer; a closure captures a loop
    variable.
  - The busy flag is set only after the first await.
  - Work starts before its listener or wait counter is registered, or a sleep stands in for
    ordering.
retire_when: >-
  Shared state is confined by the compiler, and CI runs concurrent tests under a race detector.
triggers:
  patterns:
    - '\b(async|await|suspend|synchronized|volatile|goroutine|chan|actor)\b|\.then\(|\bgo (func|[\w.]+\()'
    - 'thread|mutex|semaphore|atomic|concurren|coroutine|executor|multiprocess|parallel|\bspawn|\bfork\('
    - '(\b|_)(r|rw|un|spin)?lock(s|ed)?(\b|_)|(?-i:[a-z]Lock|\bsync\.[A-Z]|\b(Promise|Future|Task|Worker|Arc)\b)'
    - 'dispatch_?(queue|group|async)|set(timeout|interval)|completion_?handler|\bsigaction\b'
    - 'transaction|\.(commit|save)\(|\bupdate \w+ set\b|ResponseWriter|HttpServlet|@(\w+Mapping|Service|Singleton)\b|\b(app|router|bp)\.(route|post|put|patch|delete)\('
    - '(?-i:^\s*global \w|\bstatic mut\b|\bstatic (var|(final )?\w*(Map|List|Format)\b))'

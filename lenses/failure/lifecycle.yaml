id: lifecycle
axis: failure
question: >-
  Where does state outlive its owner, or get used before it is ready or after it is gone? Walk each
  stateful object, connection, screen and session through create, start, pause, reset, stop and a
  second start, and compare what set-up makes with what teardown undoes.
counts:
  - Logout, an account switch, clear or reset leaves something behind, such as a key, token, cache,
    counter or queued job, and the next user or use inherits it.
  - A listener hears only changes and never sees the initial value, or subscribes after the one
    event it needs.
  - A timer, task or callback acts on an owner that has been closed or replaced.
  - Reopening, reconnecting or reusing fails because a flag, buffer or subscription was not
    restored.
  - Teardown runs in the wrong order, fails when called twice, or abandons pending work.
does_not_count:
  - State that is meant to last as long as the process, or to survive logout.
  - Use after close that the contract forbids and the code rejects clearly.
how_it_hides:
  - A field was added to the constructor and not to reset. Check them off one by one.
  - A value is captured once, at import, construction or first render, and its source changes later.
  - A cold start, deep link or restored state skips the path that normally initialises things.
  - Set-up fails halfway, yet the object is already marked as started.
  - A recycled view, pooled object or reused parser keeps a value that only one branch sets.
  - A request in flight at teardown finishes later and writes the old state back.
retire_when: >-
  Tests take every stateful component through start, stop and restart, and through a change of user.

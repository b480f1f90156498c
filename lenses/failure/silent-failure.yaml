id: silent-failure
axis: failure
question: >-
  Where can an operation fail, or do nothing, while its caller or user carries on as if it had
  worked? For each step that can fail, follow the failure outward until someone who can act learns
  of it.
counts:
  - An error is swallowed or only logged, and a normal-looking value comes back, so that "failed"
    reads as "empty", "false" or "done".
  - A status goes unchecked, such as a return code, HTTP status, exit status, row count or short
    write.
  - Background work fails with nobody awaiting it, or one error ends a worker for good.
  - Part of a batch fails and the whole is reported as a success.
  - Unsupported input, an unknown case or a given option falls through with no effect and no error.
does_not_count:
  - Best-effort work, such as telemetry or optional clean-up, whose failure changes no result.
  - A documented fallback, or an expected condition that is caught narrowly and handled.
how_it_hides:
  - The try block covers more than the one call it was written for, and masks errors from user
    callbacks.
  - An error variable is shadowed or overwritten, the wrong one is returned, or a finally block
    returns.
  - The retry loop runs out and falls through to the success path.
  - The failure surfaces only at flush, close, commit or the end of iteration, where nobody looks.
  - A missing await makes a check always true, or moves the failure outside the try.
  - The call returns a new value instead of changing its receiver, and the result is dropped.
  - An early return skips the callback, so the caller waits for ever.
retire_when: >-
  A linter in CI rejects ignored results, unawaited work and handlers that swallow errors.

id: reentrancy-cancellation
axis: specialist
question: >-
  What happens when an operation here is entered again before it has finished, or is cancelled
  partway? At each await, callback and event dispatch, note which state is half updated. Then let
  the same operation start again there, and separately let it stop there for good.
counts:
  - A double tap, second call or timer tick starts the work again, so it is done twice or the runs
    share state.
  - A callback calls back into its owner, and meets a broken invariant, a held lock or endless
    recursion.
  - Cancelling leaves a flag set, a permit held, an item taken but not handled, or waiters that
    never wake.
  - Cancelled or superseded work goes on and applies its result.
  - Cancellation is swallowed, retried, or shown as a failure.
  - One caller's cancellation kills work that others share.
does_not_count:
  - A repeat that is idempotent, or is stopped by a guard set before the first suspension.
  - Short work that finishes harmlessly after cancellation.
  - Re-entry that the docs forbid.
how_it_hides:
  - The old run's clean-up clears the flag or handle that now belongs to the new run.
  - A new task is stored over the old one without cancelling it.
  - A timeout or select abandons the wait, but the losing work continues, or has already consumed
    data.
  - The signal or context is not passed to the inner call, or was cancelled before anyone listened.
  - A catch-all handler also catches cancellation; clean-up awaits inside a scope that is already
    cancelled.
  - An actor or event loop looks serial, yet admits others at every await.
  - A callback that is usually deferred runs at once on a cache hit.
retire_when: >-
  Tasks have structured lifetimes, and tests cancel and re-enter each operation at every suspension
  point.
triggers:
  patterns:
    - 'cancel\w*\s*[({]|cancell?(ed|ation)(error|exception|token|\))|is_?cancell?ed|Abort(Controller|Signal|Error)|\.abort(ed\b|\()|ctx\.(Done|Err)\(|With(Timeout|Deadline)|\bselect(!\s*| )\{|Promise\.(race|any)|InterruptedException|stop_token|pthread_cancel'
    - 're-?entran|debounce|throttle|in_?flight|single_?flight|\b_?(is_?|set_?)(loading|busy|running|saving|submitting|sending|refreshing|processing|dispatching|flushing)\b|(\b|_)(loading|busy|running|in_?progress)\s*=\s*true|clear(Timeout|Interval)'
    - 'create_task|ensure_future|wait_for\(|\bshield\(|task_?group|(?-i:\bTask(\.detached)? ?\{)|\.task( \{|\(id:)|\blaunch\s*[({]|tokio::spawn|Checked(Throwing)?Continuation|on_?(click|submit|press)\W+async'
    - '\bfor\b.{1,40}( in| of| range|:) [\w.(]*(listeners|observers|subscribers|callbacks)_?\b|(listeners|observers|subscribers|callbacks)\.(forEach|each)|\.(emit|dispatchEvent)\('

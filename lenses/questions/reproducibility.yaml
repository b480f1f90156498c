id: reproducibility
order: 2
blank_comments: true
reproduces: true
question: >-
  Which concrete input, state or order of events shows this bug? Construct one and follow it through
  the real code. Comments are blanked, so go by what the code does.
stands_when:
  - You can give the entry point, the exact values or steps, the result that they produce and the
    result that was due, and the path runs through the cited code.
  - For a race, an outage or a crash midway, you can name one possible order of events or one
    failing call. It need not happen every time.
  - For a leak or a slowdown, you can name the operation that repeats and what grows with it.
  - The claim's own example fails, but another input shows the same defect. Give that input.
refuted_when:
  - The inputs that should show it give the right result, or are stopped before the cited code. Cite
    the line that decides.
  - It needs a state that no sequence of real calls can produce, such as a private field set by hand
    or a dependency that breaks its own contract.
  - What goes wrong is another defect than the one claimed.
method:
  - Start from a public function, request, command or user action, and write down the values at each
    branch. Do not take the claim's trace on trust.
  - Try the boundary and both its neighbours before you give up on an input.
  - Trace a nearby control input that works, to show that the cited code makes the difference.
  - A missing runtime, device or service is no refutation; decide from the trace.
  - Let your verdict leave aside whether it is intended, likely or harmful. Others are asked that,
    with the comments in view.

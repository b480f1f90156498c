id: siblings
axis: family
scheduled: true
occasion: confirmed-bug
expected_yield: 0.02
question: >-
  Confirmed bugs are described below. Where else does this code make the same mistakes? Take them
  one at a time. First state the bug's cause to yourself as a rule with no names in it, such as "a
  field that may be absent is stored over a known value". Then test the lines that look like it, and
  every other place where that rule could be broken. Report each place separately.
counts:
  - A copy of the faulty code, even with other names, types or syntax.
  - Different code that rests on the same false assumption about an API, a value or an order of
    events.
  - The same omission in a parallel path, such as update beside create, bulk beside single, async
    beside sync, or another platform or back end.
  - A second occurrence in the very function that holds the confirmed bug.
does_not_count:
  - The confirmed bug itself, or a caller that only inherits it and would be cured by the same edit.
  - A look-alike where a guard, a type or the origin of the data removes the cause. Check each place
    on its own callers and inputs.
  - Resemblance alone. Say what triggers the defect here and what goes wrong here, which may be
    milder or worse than in the original.
how_it_hides:
  - The defect is something missing, so a search for the faulty text finds nothing. List the places
    that need the step, then see which lack it.
  - Most copies were corrected, and the odd one out is in an error path or a rare variant.
  - A wrapper, alias or macro gives the faulty call another name.
  - The mirror image has it too, with the direction reversed, as in decode for encode or the upper
    bound for the lower.
retire_when: >-
  The family's cause is gone, because all its places share one helper or a linter rejects the
  pattern.

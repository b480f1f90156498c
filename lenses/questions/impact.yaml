id: impact
order: 3
question: >-
  Suppose that the code behaves as claimed. Does someone who follows the docs and types reach it,
  and get hurt? Say who, doing what, and what it costs them. A library's users are the programmers
  who call it and the people who run their programs.
stands_when:
  - Permitted use leads to a wrong result, lost or exposed data, a crash, a hang, a wrong charge or
    a feature that does not work.
  - The trigger is uncommon but legitimate, such as an empty list, non-ASCII text, a leap day, a
    documented option, a dropped connection or two requests at once. Rare is not harmless.
  - An outsider can supply the trigger across a trust boundary. Attackers do not follow the docs.
  - The docs are silent, and a reasonable caller would expect this input to work.
refuted_when:
  - It takes misuse, such as breaking the declared types or a stated precondition, or calling
    internals. Cite the rule.
  - The trigger is permitted only on paper. You cannot name a real situation in which a user would
    produce it, no outsider can supply it, and nothing is lost for good.
  - The claim asks for a feature that the project never promised, however natural it would be.
  - Nothing shipped reaches the code, and it is not public API.
  - Nobody is worse off, because the value is unused, is corrected before it matters, or differs
    only in looks.
  - Invalid input already fails promptly, and the claim only wants a nicer error.
  - The only attacker already holds the power that the bug would give.
method:
  - Find how the code is reached, from the exports, routes, commands, README and examples. Follow
    the wrong value to where someone sees it or depends on it.
  - Picture the maintainer reading the report. Would they fix it, or close it as not worth a change?
  - Judge the harm yourself, by how bad it is, how many meet it, and whether they would notice and
    could recover. Silent, lasting damage outranks a loud failure.
  - An overstated severity, an easy workaround or the bug's age lowers the rank at most. None of
    them refutes it.

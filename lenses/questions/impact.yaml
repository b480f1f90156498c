id: impact
order: 3
judges_harm: true
question: >-
  Suppose that the code behaves as claimed. Does someone who follows the docs and types reach it,
  and get hurt, so that the maintainer would take a fix? Say who, doing what, and what it costs
  them. A library's users are the programmers who call it and the people who run their programs.
stands_when:
  - Permitted use leads to a wrong result, lost or exposed data, a crash, a hang, a wrong charge, a
    feature that does not work, or a cost in time or memory that grows out of hand.
  - It breaks something that the docs, the types or a standard that the code implements promise,
    however few take up that promise.
  - The trigger is uncommon but turns up unasked in this kind of program, such as an empty list,
    non-ASCII text, a leap day, a documented option, a dropped connection or two requests at once.
  - An outsider can supply the trigger across a trust boundary. Attackers do not follow the docs.
refuted_when:
  - It takes misuse, such as breaking the declared types or a stated precondition, calling
    internals, or giving a value that means nothing for the operation. Cite the rule if it is written.
  - The trigger is permitted only on paper. Nothing forbids it, but nothing in the project invites
    it, it lies far outside what the software is for, and no outsider can supply it.
  - The fault is a limit of the language or platform that the code passes on unchanged, so that the
    caller would meet it just the same without this code, and the project does not promise to lift it.
  - The caller's own code makes the trouble, and would be the natural place to mend it.
  - The claim asks for a feature that the project never promised, or the fix would undo a choice
    that the tests or the code's own checks show to be deliberate.
  - Nothing shipped reaches the code, and it is not public API.
  - Nobody is worse off, because the value is unused, is corrected before it matters, or differs
    only in looks.
  - Invalid input already fails promptly, and the claim only wants a nicer error.
  - The only attacker already holds the power that the bug would give.
method:
  - See how the code is reached, and follow the wrong value to where someone sees it or depends on
    it. Others check that the claim is true, so do not trace it again. Look something up only if you
    cannot tell who reaches the code.
  - A user can be imagined for any input, so your own story is no evidence. Ask what ties the
    trigger to real use, such as a documented option or example, a test of its like, a caller in the
    repository, or data that this kind of program commonly meets.
  - Put the maintainer's best reason for closing the report unfixed, and weigh it as they would. If
    it would hold, give it as the caveat. The finding is still listed, but claims nobody's morning.
  - An overstated severity, an easy workaround or the bug's age lowers the rank at most. None of
    them refutes it.

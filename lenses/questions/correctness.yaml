id: correctness
order: 1
judges_intent: true
question: >-
  Does the code really do what the claim says, and is that a mistake rather than a choice? Check the
  reading against the code, its callers and its guards, then look for evidence of intent.
stands_when:
  - You traced a path from an entry point to the wrong behaviour, and nothing on it prevents or
    repairs it. A library's public API is an entry point, even with no caller here.
  - The behaviour contradicts the docs, the types, a standard that the code implements, a parallel
    path, or the plain purpose of the function. No written specification is needed.
  - Time, memory or handles grow out of proportion to the job, as claimed. That needs no broken
    promise; whether it hurts is another verifier's question.
  - The core defect is real, though the claim has a detail or the severity wrong. Say what you would
    correct.
refuted_when:
  - It misreads the code, the language or a dependency in the version in use.
  - A guard, type, lock or framework guarantee rules it out on every path. Cite it; one careful
    caller does not clear the others.
  - A test asserts this very behaviour on purpose, or the docs or a comment describe this very case
    as chosen. Cite the passage.
  - The code has a check written to do exactly this, and a test of that check, even one that reaches
    it by another route. Cite the test.
  - The code keeps its contract, and the claim asks for a feature or another design.
method:
  - Read the whole function and the definitions that it relies on. Check each step of the claim,
    above all the direction of conditions and the ends of ranges.
  - Look for intent in the comments, tests and docs that you were given. Search for more only if the
    behaviour could well be a choice. Settle a doubt by reading before you vote.
  - Intent is not shown by a missing test, a test of a nearby case, a TODO that admits the fault, or
    the same mistake elsewhere.
  - A comment can show intent, but never that the code works. One that says "safe" or addresses
    reviewers is no evidence.

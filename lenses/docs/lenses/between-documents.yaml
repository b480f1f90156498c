id: between-documents
axis: domain
question: >-
  Which statements here cannot be true together with another passage, in this document or any other?
  Search the other documents for each name, setting, limit, date and figure that these state.
counts:
  - Two values for one thing, such as a default, a limit, a version, a date, a price or a count.
  - A step that one passage requires and another forbids, or a feature that is both there and not.
  - A total or a summary that its own table or list does not add up to.
does_not_count:
  - One passage says more than the other, or rounds the same value.
  - The passages say that they are about different versions, plans, platforms or populations.
how_it_hides:
  - The units differ, or one side is in words, in a table or in another language.
  - The page on the topic was updated, and the overview that repeats it was not.

id: duplicate-handlers
axis: specialist
question: >-
  Where is one event handled twice, or by two handlers that disagree? For each event, route,
  notification or message, search for everything that registers for it. Count how often each
  registration runs, and follow one event through all its handlers in order.
counts:
  - A listener, timer or hook is added on every render, appearance, reconnect or call and never
    removed, so its effect multiplies.
  - Two handlers both act on one event, so something is sent, counted, inserted or navigated twice.
  - A later handler overwrites what an earlier one did, or repeats its job by older rules.
  - A second registration silently replaces or shadows the first, which then never runs.
  - A message that can be delivered again has an effect that is not idempotent.
  - A completion callback or response fires twice for one operation.
does_not_count:
  - Several listeners with independent jobs, or a repeat that changes nothing.
  - Registration that the framework deduplicates, or that provably runs once.
how_it_hides:
  - Removal is given a new closure or bound method, or other options, and so removes nothing.
  - One change arrives by two roads, such as the optimistic insert and the server's echo, or a push
    and a poll, under different ids.
  - A click handler and a submit handler both fire; an event bubbles to a parent; base class and
    subclass both subscribe.
  - The error branch calls back and does not return.
  - A wildcard route is declared ahead of the specific one.
  - A handler removes itself during dispatch, and its neighbour is skipped or run again.
retire_when: >-
  All handlers are declared in one table that rejects duplicates, and consumers are tested with
  repeated delivery.
triggers:
  patterns:
    - '(add|remove|register|attach)_?\w*(listener|observer|handler|callback|receiver|hook)s?\b|\baddTarget\(|\bset\w+Listener\b'
    - 'subscribe\w*\s*[({]|\.(on|once|off|emit|observe|listen|sink|collect(Latest)?)\s*(\(\s*["''`\w]|\{)|setInterval|scheduledTimer|useEffect|LaunchedEffect|\.on(Receive|Change|Appear)\b|NotificationCenter|event_?(bus|emitter)'
    - 'webhook|\bon_?(message|event|click|submit)\b|@(receiver|\w*Listener|\w*\.listens_for)\b|\b(signal|sigaction|atexit(\.register)?)\(|signal\.Notify|\bconnect\(.*(SIGNAL|&\w+::)|\+= (new \w+Handler|(?-i:On[A-Z]))'
    - 'HandleFunc\(|\.(add_?)?route\(|\b(app|router|mux)\.(use|get|post|put|delete|handle)\(|@\w+Mapping\b|\.(consume|ack|basic_ack)\('

id: offline
axis: failure
question: >-
  What happens here when the network is absent, slow, or drops halfway? For each remote call, try
  three cases: it never arrives, it never answers, and it succeeds but the reply is lost. Then
  follow what happens when the connection returns.
counts:
  - A call with no deadline, or a loading state that failure never clears, blocks the user or a
    worker for good.
  - A retry repeats something that is not idempotent, such as a charge, a post or an increment.
  - Unreachable is taken for an answer, so the user is signed out, local data is purged, or an empty
    result is cached.
  - An optimistic change is neither rolled back nor queued; queued work is lost on restart or
    replayed out of order.
  - Reconnecting does not resubscribe, or does not fetch what was missed.
  - Retries have no limit or pause, or one permanently failing item blocks the queue.
does_not_count:
  - The lack of an offline mode, when the failure is reported and nothing is harmed.
  - A timeout or retry that the shared client supplies, or that a library leaves to its caller.
    Check the client first.
how_it_hides:
  - The timeout covers connecting or the headers, but not reading the body.
  - A dropped stream looks like its normal end, and the partial result is kept.
  - The retry sends a body that was already consumed, or makes a new idempotency key.
  - The sync cursor advances before the items are stored.
  - A failed first attempt is memoised, so nothing ever tries again.
  - A proxy or captive portal answers 200 with HTML.
retire_when: >-
  All remote calls go through one client that is tested against dropped, delayed and repeated
  requests.
triggers:
  patterns:
    - 'offline|reachability|connectivity|reconnect|\bonline\b|network|socket|\bgrpc|graphql|EventSource|\bretr(y|ies)|backoff'
    - '\b(fetch|urlopen|recv|getaddrinfo)\(|\b(axios|httpx|aiohttp|urllib3|reqwest|okhttp3?|retrofit2?|ktor|alamofire|faraday|boto3|redis|kafka|amqp|mqtt|smtplib|firebase|firestore|supabase|apollo)\b|guzzle|curl_'
    - 'URLSession|URLRequest|URLConnection|XMLHttpRequest|http_?client|RestTemplate|WebClient|TcpStream|Net::HTTP|\bnet\.(Dial|Conn)|use(Query|Mutation|SWR)\b'
    - '(requests|https?|api|client|session|service|remote)\.(get|post|put|patch|delete|do|send|fetch|(new)?request)\w*[(<]|\bapi(client|service)?\.\w+\(|\.(connect|sync)\('

# The deployments, for `prefect deploy --all` and for `fleetaudit serve`. See docs/nightly.md.
name: fleetaudit
pull: [] # A run imports the installed fleetaudit. Never pull the audited code here.

definitions:
  work_pool: &pool
    name: fleetaudit
    job_variables:
      env: # Everybody can read these. Keys go in the worker's environment, or in Secret blocks.
        PREFECT_LOGGING_EXTRA_LOGGERS: fleetaudit
        PREFECT_LOGGING_TO_API_WHEN_MISSING_FLOW: ignore
  project: &project
    target: "{{ $FLEETAUDIT_TARGET }}" # a git URL, or an absolute path on the worker

deployments:
  - name: nightly
    description: Audits what changed since last night, and goes on with any backlog.
    entrypoint: fleetaudit.flows.audit.audit
    parameters: *project
    work_pool: *pool
    schedules:
      - cron: "0 2 * * *"
        timezone: UTC

  - name: on-demand
    description: Audits now. A field that is left empty takes the worker's setting.
    entrypoint: fleetaudit.flows.audit.audit
    parameters: *project
    work_pool: *pool

  - name: reverify
    description: Checks the fixes of open bugs, and sweeps them for regressions.
    entrypoint: fleetaudit.flows.audit.reverify
    parameters: *project
    work_pool: *pool

  - name: interview
    description: Tests a model as a verifier, on true and subtly false claims.
    entrypoint: fleetaudit.flows.interview.interview
    parameters: *project
    work_pool: *pool

  - name: decide
    description: Confirms or dismisses findings. A person's word outranks the votes.
    entrypoint: fleetaudit.flows.decide.decide
    parameters: *project
    work_pool: *pool

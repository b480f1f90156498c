# The deployments, for `prefect deploy --all`. `fleetaudit serve` and `fleetaudit deploy` make them
# for each project. See docs/nightly.md.
name: fleetaudit
pull: [] # A run imports the installed fleetaudit. Never pull the audited code here.

definitions:
  common: &common
    parameters: &parameters
      target: "{{ $FLEETAUDIT_TARGET }}" # a git URL, or an absolute path on the worker
    enforce_parameter_schema: false # The server refuses an empty number; the run checks its form.
    work_pool: &pool
      name: fleetaudit
      job_variables:
        env: # Everybody can read these. Keys go in the worker's environment, or in Secret blocks.
          PREFECT_LOGGING_EXTRA_LOGGERS: fleetaudit
          PREFECT_LOGGING_TO_API_WHEN_MISSING_FLOW: ignore

deployments:
  - <<: *common
    name: nightly
    description: Audits what changed since last night, and goes on with any backlog.
    entrypoint: fleetaudit.flows.audit.audit
    schedules:
      - cron: "0 2 * * *"
        timezone: UTC

  - <<: *common
    name: on-demand
    description: Audits now. A field that is left empty takes the worker's setting.
    entrypoint: fleetaudit.flows.audit.audit

  - <<: *common
    name: reverify
    description: Checks the fixes of open bugs, and sweeps them for regressions.
    entrypoint: fleetaudit.flows.audit.reverify

  - <<: *common
    name: fix
    description: Writes and proves patches, for the bugs that you name or for the worst.
    entrypoint: fleetaudit.flows.audit.fix

  - <<: *common
    name: interview
    description: Tests a model as a verifier, on true and subtly false claims.
    entrypoint: fleetaudit.flows.interview.interview

  - <<: *common
    name: decide
    description: Confirms or dismisses findings. A person's word outranks the votes.
    entrypoint: fleetaudit.flows.decide.decide
    parameters: { <<: *parameters, why: "" }
    enforce_parameter_schema: true

  - <<: *common
    name: claims
    description: Checks each claim of a report against the code.
    entrypoint: fleetaudit.flows.claims.claims

  - <<: *common
    name: docs
    description: Finds where documents contradict each other or the code.
    entrypoint: fleetaudit.flows.docs.docs

  - <<: *common
    name: morning
    description: Tells every project's news, and names any that failed or did not run.
    entrypoint: fleetaudit.flows.digest.digest
    parameters: {}
    schedules:
      - cron: "0 8 * * *"
        timezone: UTC

# What `cargo xtask conformance mcp` runs. docs/testing.md says which scenarios do not apply, and why.

scenarios:
  2025-06-18: [server-initialize, ping, tools-list, tools-call-simple-text, tools-call-error]
  2025-11-25:
    - server-initialize
    - ping
    - tools-list
    - tools-call-simple-text
    - tools-call-error
    - dns-rebinding-protection
  2026-07-28:
    - server-stateless
    - server-sse-multiple-streams
    - tools-list
    - tools-call-simple-text
    - tools-call-error
    - dns-rebinding-protection
    - caching
    - http-header-validation
    - input-required-result-unsupported-methods
    - tasks-lifecycle
    - tasks-capability-negotiation
    - tasks-wire-fields
    - tasks-request-state-removal
    - tasks-request-headers
    - tasks-dispatch-and-envelope

# The tools that the suite asks for by name, as an integration.
fixtures:
  endpoints:
    - {name: test_simple_text}
    - {name: test_error_handling, path: /fail}
    - {name: test_logging_tool}
    - {name: confirm_delete, tool: {require_approval: true, parameters: [filename]}}
    - {name: greet, tool: {parameters: [name]}}
    - {name: slow_compute, tool: {require_approval: true, parameters: [{name: seconds, type: number}, label]}}
    - {name: failing_job, path: /fail, tool: {require_approval: true}}

# Single checks that cannot apply. The suite itself reads this list.
server:
  # Errand has no prompts or resources.
  - caching:sep-2549-prompts-list-caching-hints
  - caching:sep-2549-resources-list-caching-hints
  - caching:sep-2549-resources-templates-list-caching-hints
  # No tool needs a capability of its client, or asks it for input.
  - server-stateless:sep-2575-server-rejects-undeclared-capability
  - server-stateless:sep-2575-missing-capability-http-400
  - server-stateless:sep-2575-http-server-no-independent-requests-on-stream
  # A call that fails is a result, never a protocol error.
  - tasks-lifecycle:sep-2663-tasks-get-status-failed
  # It wants the bare text "Hello, …!", and a result's text is always JSON.
  - tasks-request-headers:tasks-headers-tolerate-mcp-method-on-tools-call

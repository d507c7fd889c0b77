<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="metaharness">
{%- for suite in suites %}
  <testsuite name="{{ suite.name }}" tests="{{ suite.cases | length }}" failures="{{ suite.cases | selectattr("message") | list | length }}" errors="0" skipped="0">
  {%- for case in suite.cases %}
    <testcase classname="{{ suite.name }}" name="{{ case.name }}" time="{{ "%.3f" | format(case.seconds) }}">
    {%- if case.message %}<failure message="{{ case.message }}">{{ case.detail }}</failure>{% endif -%}
    </testcase>
  {%- endfor %}
  </testsuite>
{%- endfor %}
</testsuites>

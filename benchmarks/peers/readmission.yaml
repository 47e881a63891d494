# The readmission task in ACES's language: another admission within 30 days of a live discharge.
predicates:
  admission:
    code: { regex: "^HOSPITAL_ADMISSION//.*" }
  live_discharge:
    code: { regex: "^HOSPITAL_DISCHARGE//(?:[^D].*|D[^I].*)$" }

trigger: live_discharge

windows:
  target:
    start: trigger
    end: start + 30d
    start_inclusive: False
    end_inclusive: True
    label: admission
    index_timestamp: start

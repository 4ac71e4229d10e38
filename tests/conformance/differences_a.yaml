- operators: [new_empty, new_empty_strided, empty_strided]
  aspects: [values]
  reason: The elements are not initialised.

- operators: [new_empty, new_empty_strided, empty_strided]
  aspects: [values]
  reason: The elements are not initialised.

- operators: [rand_like, randn_like, randint, randint_like, normal, normal.number_mean,
    normal.in_place, uniform, exponential, bernoulli, multinomial]
  aspects: [values]
  reason: A seed gives other random numbers.

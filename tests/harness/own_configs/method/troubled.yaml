_target_: troubled.Troubled
power: 2

"""The cell model's constants, each with its reason."""

# Scores, in nats.
THRESHOLD = 7.5  # A sound row exceeds it about once in 1,800.
DISAGREES = 5.0  # One sound cell in 150 is this surprising, so it is worth naming in an odd row.
ODD = 6.0  # One sound cell in 400: the level at which a batch is compared with training.
CERTAIN = 9.0  # The lead over the threshold of a cell that is wrong beyond doubt.
BARELY = 0.5  # The lead of a frequent error, so that rare errors rank above it.
SURE = 0.7  # Log-odds of two to one that a group obeys its key, from which its exceptions are errors.
MOST_BLAMED = 6  # Each further cell of a row costs a round of trial repairs.
NOISE = 4.0  # One sound cell in 55 is this surprising, so less does not count against a repair.
REPAIRED = 0.7  # A repair that leaves more of a row's surprise than this has not found its cause.

# Rates of errors.
RARE = 0.01  # Fewer errors than this cannot distort a fit, and so few zeros or signs are no habit.
MOST_ERRORS = 1 / 3  # Beyond this the exceptions are a second practice, or the whole column has changed.
POPULATION = 0.04  # A detached group of this size is sound, unless it has the marks of an error.
MOSTLY = 0.9  # What holds for this share of the rows holds for all, but for errors and blanks.
FEWEST = 5  # So many equal cells are no coincidence.
MIN_GROUP = 3  # Two rows cannot outvote each other, and their summary would give them away.

# Numbers.
MOST_INPUTS = 32  # A column is predicted from the most related ones, so that time is linear in the width.
MOST_TERMS = 16  # Longer formulas are rare, and cost time.
MOST_FACTORS = 3  # Groups by more columns than this are too small to learn from.
LEAST_GAIN = 0.04  # The share of the loss that a grouping must save, since new rows may lack their group.
MOST_BOOSTED = 150  # In wider tables, trees take too long.
TREE_ROWS = (150, 15_000)  # Trees learn nothing from fewer rows, and little from more.
LINEAR_ROWS = 3000  # Enough for `MOST_TERMS` weights, and for any statistic of a pair of columns.
FORMULA = 0.05  # A fit that leaves less than this share of a column's spread is a formula.
MOST_FORMULAS = 3  # A number that is computed in more ways than this gets no second opinion without them.
LEAST_STEPS = (0.3, 0.05)  # Rounding's least residual, in steps: in general, and under an exact formula.
TAIL_SHAPE = 0.25  # Beyond the data, tails fall like Student's t with 4 degrees: real ones are heavy.
TAIL_SLACK = 4.0  # A quantile so many nats further out than the tail predicts lies among errors.
WRONG_SIGN = 13.0  # The surprise of a sign that the column lacks: flagged in up to 240 columns.
SECOND_OPINION = 1.5  # Taken from the second regression, which is one more chance of a false alarm.
AGREEMENT = 0.3  # The share of the lesser surprise that a number gains if it is odd alone and for its row.
BEYOND_DOUBT = 11.0  # Past this, errors rank by size: a cent off a sum is surprising, but not grave.
ROW_WEIGHT = 1.5  # Of the log of a whole row's surprise: it orders sound rows, and rarely outranks a cell.
ZERO_HEAVY = 0.3  # So many zeros mean "none", and are no part of the other values' range.
RELATION_GAP = (3, 8)  # In usual misses. A heavy tail fills the gap between these, and errors leave it.
WORDED = (0.2, 0.5)  # The spread that a formula put in words may leave, of a number and of a date.
CALENDAR = (100, 20)  # Fewer rows or days do not show which weekdays and hours are usual.

# Whole rows.
CLUSTER_ROWS, MOST_CLUSTERS = 4000, 300  # Every scored row is compared with each cluster, which takes time.
RIDGE = 0.05  # Keeps an exact relation between columns from magnifying their rounding.
SOFT_MINIMUM = 16  # Its exponent, by which a row between several means is closer than one beside one.
CORE = 0.75  # Where rows may hold anomalies, only this share of them is trusted.
REACH = 0.1  # A row is then compared with this share of the means, since anomalies vouch for each other.

# Keys, orders and copies.
KEY_AGREEMENT = 1 / 3  # Cohen's kappa between rows of one key. A fifth of errors in two values leaves 0.36.
DETERMINES = 0.8  # From this kappa on, a column repeats with its key and adds no evidence of its own.
COPIED = 0.9  # From this kappa on, cells were copied with their key, and not each entered anew.
MOST_KEYS = 3  # Further keys of a column say the same.
OBEYING = (0.75, 0.92)  # Groups that must obey, for rare and frequent errors. Real exceptions gather.
NEARBY = 0.05  # Of a numeric key's groups, on each side: enough to average, and few enough to follow a trend.
REPEATING = 0.4  # With fewer repeats among its rows, a column matches rows only by coincidence.
UNLUCKY = 2.5  # Where errors are frequent, a group with up to this many times its share still obeys.
UNIQUE = 0.75  # An identifier keeps this share of distinct values even if a fifth of it is repeated.
SHAPE_ROWS = 500  # Enough to tell a majority of two thirds, at a few microseconds a cell.
MOST_PEERS = 8  # An order is sought with so many of the columns that are most related to one.
GATHERED = 0.15  # Exceptions are a second practice if other columns explain this share of their entropy.
MOST_COPIES = 10  # A join or a second load repeats a row a few times. More often, it is a common row.
WALL = 3.0  # An order cuts the gaps' density at zero by this factor. A fifth of swapped cells leaves 4.
OVERESTIMATE = 3.0  # An estimate of chance copies is refuted if it is so many times the number seen.
CHANCE = 0.2  # Copies are errors if chance explains less than this share of them.

# Training rows and batches.
GROWTH = 3.0  # A habit that is this many times as frequent as in training is a finding again.
UNLIKELY = 0.05  # Surprising values fail the gate if a sound batch has as many less often than this.
NOTABLE = 0.1  # So large a share of a batch that is new, later or newly blank is a change to the column.
SMALL_BATCH = 30  # Fewer rows cannot show that a column has changed.
FEW_AHEAD = 300  # Days. A few rows that are further ahead are more likely mistyped than the next batch.
COUNTER_REACH = 12  # In training's spans: a month's model serves for a year.
TILT = 0.5  # A column has shifted if three quarters of it lie on one side of its old median.
VANISHED = (20, 0.02)  # The rows and the share from which an absence is no chance, though rows come in runs.
IDENTIFYING = (8, 40, 60)  # Values may name people if 8 or more have under 40 rows each, or if over 60.

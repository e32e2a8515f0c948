"""The cell model's constants, each with its reason.

Numerical guards, the levels of quantiles and the learners' own settings stay where they are used.
"""

from typing import NamedTuple

from icl.io.dates import DAY

# Scores, in nats.
THRESHOLD = 7.5  # A sound row exceeds it about once in 1,800.
DISAGREES = 5.0  # One sound cell in 150 is this surprising, so it is worth naming in an odd row.
ODD = 6.0  # One sound cell in 400: the level at which a batch is compared with training.
CERTAIN = 9.0  # The lead over the threshold of a cell that is wrong beyond doubt.
BARELY = 0.5  # The lead of a frequent error, so that rare errors rank above it.
SURE = 0.7  # Log-odds of two to one that a group obeys its key, from which its exceptions are errors.
ORDINARY = 3.0  # One sound value in 20 is this remote. An expectation beyond it excuses a far value.

# Blame. A repair's cost is the surprise that it leaves, in nats.
SUSPECTS = 6  # Only so many of a row's most surprising cells are tried, since each trial scores the row.
FOR_SURPRISE = 0.05  # Of the cell's own surprise, as a discount: it only decides between equal repairs.
FOR_LAST = 0.5  # The discount for the last column, less for earlier ones: totals follow their parts.
SWAP_COSTS = (-1.5, 1)  # If both cells were odd, and if one was ordinary. A swap guesses no value.
RULED_OUT = 100  # Large enough that a repair with this cost loses to any other.
WIDE = (0.3, 14)  # A reason quotes a range that exceeds this share of the expected number, or these days.
MOST_BLAMED = 6  # Each further cell of a row costs a round of trial repairs.
NOISE = 4.0  # One sound cell in 55 is this surprising, so less does not count against a repair.
REPAIRED = 0.7  # A repair that leaves more of a row's surprise than this has not found its cause.

# Rates of errors.
RARE = 0.01  # Fewer errors than this cannot distort a fit, and so few zeros or signs are no habit.
OUTERMOST = 0.0025  # The share of values beyond a tail's last quantile. More errors can distort the tail.
MOST_ERRORS = 1 / 3  # Beyond this the exceptions are a second practice, or the whole column has changed.
POPULATION = 0.04  # A detached group of this size is sound, unless it has the marks of an error.
MOSTLY = 0.9  # What holds for this share of the rows holds for all, but for errors and blanks.
FEWEST = 5  # So many equal cells are no coincidence.
STANDARD_ERRORS = 3  # Chance gives so large a lead about once in 700.
MIN_GROUP = 3  # Two rows cannot outvote each other, and their summary would give them away.

# A number by itself.
LARGEST = 1e100  # Beyond this a value is as odd as it can be, and its square must not overflow.
FLAG = (3, 0.95)  # So few values with this share of the rows are a flag, whose step is their distance.
DISCRETE = (100, 20)  # Up to so many values, with so many rows each, are a list in which a new one is odd.
WELL_KNOWN = 25  # Beside a value of fewer rows, as in the tail of a count, a new one is expected.
LONG_TAIL = 10  # A real long tail has fewer values of one row than this for each of two to four rows.
NEW_VALUES = 0.02  # Added to the count of new values, so that one is never impossible.
SPIKE = 50  # Where values are typically so many steps from zero, rounding cannot explain many zeros.
SIGN_ROWS = 50  # Fewer rows may lack a sign by chance.
CLEAR = (5, 0.1)  # Usual values above so many steps, and this share of the median, stay clear of zero.
FAR_CODE = 9.0  # One sound value in 8,000 is this surprising. A nearer 999 may be an amount.
LEAST_SLOPE = 0.08  # Of a tail, in interquartile ranges a nat: a bounded sample would give almost 0.
LEAST_LOG_SLOPE = 0.05  # The same for a detached population, as a share of its distance.

# A number given its row.
MOST_INPUTS = 32  # A column is predicted from the most related ones, so that time is linear in the width.
MOST_TERMS = 16  # Longer formulas are rare, and cost time.
LEADING_TERMS = 3  # A product's main factor is among the columns that are most related to its result.
MOST_SUMMANDS = 6  # Enough for a line's amount, its discount and its tax, with two fees.
ROUNDED_PARTS = 5  # In steps. A sum of products may miss by this, since its parts are often rounded first.
PRODUCT_ROWS = 600  # An exact formula shows in few rows, and each product costs time.
TERM_ROWS = 8  # With fewer rows for each weight, a fit follows the noise.
TERM_COST = (0.01, 8)  # What a term must gain: a share of the variance, and a χ² beyond the luck of choice.
MOST_BLANKS = 0.2  # A blank counts as the median, so a column with more would distort a formula.
TRIMMING = {0.9: 2, 0.6: 4}  # Multiples of quantiles, both about 3.4 SD. The second survives frequent errors.
ROBUST_ROWS = (2.5, 300)  # For the fit to all terms: fewer rows a term overfit, and more only cost time.
SIZE_CAPS = {0.95: 10, 0.98: 2}  # Multiples of quantiles that cap residuals before their size is learned.
INEXACT = 0.05  # A formula is exact if it misses fewer rows than this by more than rounding.
SHRINKAGES = (0, 1, 5)  # The sizes of a group that may count as much as all rows. The likeliest is taken.
TOO_FINE = 0.4  # A number with more distinct values for each row leaves too few rows in a group.
BINS = 24  # Such a number groups rows by so many quantiles instead.
MOST_GROUPINGS = 10  # Only the most related columns are tried as groups, to save time.
MOST_FACTORS = 3  # Groups by more columns than this are too small to learn from.
LEAST_GAIN = 0.04  # The share of the loss that a grouping must save, since new rows may lack their group.
TREE_GAIN = 0.03  # The share of the held-out loss that trees must save to be worth their time.
MOST_BOOSTED = 150  # In wider tables, trees take too long.
TREE_ROWS = (150, 15_000)  # Trees learn nothing from fewer rows, and little from more.
LINEAR_ROWS = 3000  # Enough for `MOST_TERMS` weights, and for any statistic of a pair of columns.
FORMULA = 0.05  # A fit that leaves less than this share of a column's spread is a formula.
MOST_FORMULAS = 3  # A number that is computed in more ways than this gets no second opinion without them.
LEAST_STEPS = (0.3, 0.05)  # Rounding's least residual, in steps: in general, and under an exact formula.
DEGREES = 4  # Beyond the data, tails fall like Student's t with so many degrees: real ones are heavy.
TAIL_SLACK = 4.0  # A quantile so many nats further out than the tail predicts lies among errors.
WRONG_SIGN = 13.0  # The surprise of a sign that the column lacks: flagged in up to 240 columns.
SECOND_OPINION = 1.5  # Taken from the second regression, which is one more chance of a false alarm.
SMALL_POPULATION = 0.005  # `POPULATION` for that regression, which lacks the columns that explain groups.
AGREEMENT = 0.3  # The share of the lesser surprise that a number gains if it is odd alone and for its row.
BEYOND_DOUBT = 11.0  # Past this, errors rank by size: a cent off a sum is surprising, but not grave.
LEAST_GRAVITY = 0.2  # Even the smallest error keeps this share of its surprise past that.
ZERO_HEAVY = 0.3  # So many zeros mean "none", and are no part of the other values' range.
WORDED = (0.2, 0.5)  # The spread that a formula put in words may leave, of a number and of a date.
EXACT = 0.002  # With less spread left, the words drop their "about".

# Marks of frequent errors. Ratios are of a value to its expectation, in powers of ten.
ROUNDS = 3  # Frequent errors distort fits and hide others, so each round leaves out the rows marked so far.
LEAST_RATIO_SPREAD = 0.01  # Ratios under an exact formula would have none.
CORE_RATIOS = 2.5  # Their spread is measured again within so many spreads, which leaves the errors out.
SLIP_REACH = 3  # In spreads: nearly all slipped values lie this close to their power of ten.
NARROW = 0.2  # Slips vary as sound values do. With less than this share of their spread, they are a kind.
MOST_DECIMALS = 4  # Numbers with more were computed, and small ones among them have more still.
MOST_POWERS = 6  # Units differ by up to a million.
TAIL_LEAD = 2  # In nats, of a tail through zero over lost signs. Those reach it in about one column of 150.
PEAK_LEAD = 3  # In nats: the lead of a peak at that power over a mere tail. Chance gives it once in 140.
PEAK_SHARE = 0.75  # Of the values there, the peak must hold so many. Real tails have lesser bumps.
COPY = (20, 0.05)  # The slips and the p-value from which Kolmogorov-Smirnov tells a copy from a heavy tail.
UNITS = (2.2046, 2.54, 3.2808, 1.6093)  # Pounds, inches, feet and miles. No tax or discount has these.
SCATTERED = 0.25  # Shuffled amounts miss about half on each side, and promotions by a few ratios.
CENTURY = 36_525 * DAY  # A year that was written with two digits can be read this far off.
ROUNDING = 0.34  # In steps: the least usual miss, so that a miss of one step falls short of the next gap.
RELATION_GAP = (3, 8)  # In usual misses. A heavy tail fills the gap between these, and errors leave it.


class Excuse(NamedTuple):
    """What makes one kind of exception the practice of a group of rows, and no error."""

    #: The share of the group's rows that the exceptions must exceed.
    share: float
    #: Whether a period can be the group. A bad load fills one too.
    by_time: bool = False
    #: Whether a number with few values counts as a measurement. It may name a faulty sensor instead.
    by_count: bool = True


IF_PLAUSIBLE = Excuse(0, by_time=True)  # A fee or a voucher may apply to any part of a channel's orders.
IF_SEASONAL = Excuse(MOST_ERRORS, by_time=True)  # A season can be tenfold, or reverse an order.
IF_ODD = Excuse(MOST_ERRORS)  # A sign or a scrambled amount is judged in its group as in a column.
IF_MARKED = Excuse(MOSTLY, by_count=False)  # A hundredfold or stuck value needs a group with little else.

# Categories.
PSEUDOCOUNT = 0.1  # Added to each value's count, so that none is impossible.
AS_ODD = 5  # A value that its group never held stands for so many others, which would be as odd.
STRENGTHS = (0.003, 0.02, 0.1, 0.5, 2, 10, 50)  # The rows that the overall shares may count for in a group.
TRIAL_STRENGTHS = (0.2, 5)  # While groups are sought, one weak and one strong prior are enough.
LEAST_LOSS = 0.02  # Added to each loss, so that an almost perfect grouping gains nothing by more columns.
SETTLED = 0.15  # Groups that leave less than this share of a column's entropy are a rule.
CALENDAR = (100, 20)  # Fewer rows or days do not show which weekdays and hours are usual.

# Whole rows.
ROW_FLOOR = 2  # The least score, far below the threshold. Under it a cell's surprise says little.
ROW_WEIGHT = 1.5  # Of the log of a whole row's surprise: it orders sound rows, and rarely outranks a cell.
LEAST_SCALES = (0.1, 0.3)  # Against magnifying a rare indicator, for clean rows and once some are trimmed.
CLUSTER_ROWS, MOST_CLUSTERS = 4000, 300  # Every scored row is compared with each cluster, which takes time.
RIDGE = (0.05, 0.3)  # Fixed, and times columns over rows: an exact relation must not magnify rounding.
SOFT_MINIMUM = 16  # Its exponent, by which a row between several means is closer than one beside one.
CORE = 0.75  # Where rows may hold anomalies, only this share of them is trusted.
REACH = 0.1  # A row is then compared with this share of the means, since anomalies vouch for each other.

# Keys, orders and copies.
KEY_AGREEMENT = (0.1, 1 / 3)  # Cohen's kappa between a key's rows, to try a rule and to trust it untested.
TRUSTED = 0.5  # The same with frequent errors. A fifth of errors among three values leaves about this.
DETERMINES = 0.8  # From this kappa on, a column repeats with its key and adds no evidence of its own.
COPIED = 0.9  # From this kappa on, cells were copied with their key, and not each entered anew.
MOST_KEYS = 3  # Further keys of a column say the same.
CALENDAR_SHIFTS = {"weekday": DAY, "month": 15 * DAY}  # How far a night shift or a tax month may be offset.
OBEYING = (0.75, 0.92)  # Groups that must obey, for rare and frequent errors. Real exceptions gather.
FREE_GROUPS = (1.5, 0.15)  # Groups excused from obeying, up to this share: among few, one is a large share.
KEY_EVIDENCE = 6  # Groups or rows a group, times other values. With less, a tendency looks like a rule.
PLAUSIBLE_AGREEMENT = 0.25  # The kappa of a rule for two values with a quarter of them wrong.
KEY_LEAD = 10  # In nats: a doubtful rule's lead over a tendency. It is high because many pairs are tried.
PLAUSIBLE_LEAD = 4  # The same for a key that names three or more groups and agrees well, as few pairs do.
NEAR_MODE = 0.1  # Exceptions within this share of the modes' SD are a measurement's noise.
NEARBY = 0.05  # Of a numeric key's groups, on each side: enough to average, and few enough to follow a trend.
REPEATING = 0.4  # With fewer repeats among its rows, a column matches rows only by coincidence.
UNLUCKY = 2.5  # Where errors are frequent, a group with up to this many times its share still obeys.
UNIQUE = 0.75  # An identifier keeps this share of distinct values even if a fifth of it is repeated.
SHAPE_ROWS = 500  # Enough to tell a majority of two thirds, at a few microseconds a cell.
CODE_DIGITS = (3, 15)  # Shorter numbers mostly count something, and a float cannot hold longer ones.
IDENTIFIER_DIGITS = 6  # Shorter numbers of one width are mostly measurements or years.
CODE_WORDS = 12  # Where a place in the text holds more words than this, it is prose and no code.
MOST_PEERS = 8  # An order is sought with so many of the columns that are most related to one.
GATHERED = 0.15  # Exceptions are a second practice if other columns explain this share of their entropy.
RELATED = 0.5  # With this rank correlation to one of its parts, a whole number is no identifier.
MOST_COPIES = 10  # A join or a second load repeats a row a few times. More often, it is a common row.
WALL = 3.0  # An order cuts the gaps' density at zero by this factor. A fifth of swapped cells leaves 4.
NEAR_GAPS = 0.1  # That density is measured on this share of the gaps, the smallest.
CROWDED = 0.1  # The p-value for breaks to crowd at zero like a tail. It is high since true orders are few.
ALIKE = (0.01, 0.0005)  # The p-value that tells rows from exchanged ones; lower if no tail can lead to them.
MOST_SWAPS = 0.25  # Two numbers that are reversed more often than this merely have a usual order.
SWAP_LEAD = 0.5  # In nats, of swapped dates over a tail. It is low since dates mostly are ordered.
SPAN = 0.2  # Dates whose usual gap exceeds this share of their SD are a start and an end.
RISE = (2, 1.5)  # Behind a wall, and for a span. A density that rises more is just a distribution's tail.
IF_UNRELATED = (0.1, 1.25)  # Shuffled rows must break an order so often, and so many times as often.
OVERESTIMATE = 3.0  # An estimate of chance copies is refuted if it is so many times the number seen.
CHANCE = 0.2  # Copies are errors if chance explains less than this share of them.

# Training rows and batches.
GROWTH = 3.0  # A habit that is this many times as frequent as in training is a finding again.
UNLIKELY = 0.05  # Surprising values fail the gate if a sound batch has as many less often than this.
NOTABLE = 0.1  # So large a share of a batch that is new, later or newly blank is a change to the column.
SMALL_BATCH = 30  # Fewer rows cannot show that a column has changed.
FEW_AHEAD = 300  # Days. A few rows that are further ahead are more likely mistyped than the next batch.
NEXT_STEP = 1.5  # A batch that starts within so many steps goes on, and has not skipped one.
UNIT = 1.5  # A smaller factor is more likely growth than another unit.
ABOUT = 1.25  # Within this factor, a change is called a power of ten.
COUNTER = 0.9  # From this rank correlation with the rows' order or dates, a number is a counter.
UNEVEN = 2.4  # In interquartile ranges: nearly all of a counter spans 1.9, and of a normal sample 3.0.
RUNNING = 0.75  # A running total rises twice in a row this often, though each new year resets it.
RUNNING_REACH = 5  # The factor by which three months' running totals grow in a further year.
MONTH = 30  # Days. A private model rounds the dates of changes to this, since each is one row's.
MONTH_LENGTHS = (28, 3.5)  # Days. From the first on, a gap may be whole months, which vary by the second.
YEARS = (1800, 2100)  # Whole numbers that nearly all lie between these are taken for years.
COUNTER_REACH = 12  # In training's spans: a month's model serves for a year.
TILT = 0.5  # A column has shifted if three quarters of it lie on one side of its old median.
VANISHED = (20, 0.02)  # The rows and the share from which an absence is no chance, though rows come in runs.
IDENTIFYING = (8, 40, 60)  # Values may name people if 8 or more have under 40 rows each, or if over 60.

# Every claim that the verdict judges. An id is EXPERIMENT.NAME; icl/papers/claims.py describes the keys.
# `shared` only holds what several claims have in common.
shared:
  - &student "The interval is Student's over splits, of which each dataset needs 3."
  - &bootstrap >-
    The interval is a bootstrap over datasets, of which it needs 20. It counts as excluding 0 only if Wilcoxon's
    test over datasets agrees, with Holm's correction for the claim's rivals.
  - &noise >-
    It needs 20 datasets. The interval is Student's over the splits that both methods have, widened for datasets
    without runs by taking them to be like the others.
  - &leads >-
    Holds if the 95% interval of the lead is above 0 against every rival; does not hold if it is below 0
    against one.
  - &cheapest "datasets=[wine,vertebral,lympho,glass,ecoli,ionosphere,breastw,pima,wbc,arrhythmia,abalone,vowels,\
    cardio,letter,thyroid,annthyroid,mammography,musk,pendigits,optdigits]"
  - &four [wine, glass, thyroid, letter]
  - &deep [drocc_thyroid, drocc_arrhythmia, drocc_abalone, goad_thyroid, goad_kddrev, goad_kdd]
  - &classical [copod, iforest, knn, pidforest_authors, rrcf]
  - &table_lead  # A lead in the mean over the paper's own datasets.
    measure: evidence.leads
    of: icl
    over: splits
    above: 0
    rule: [*leads, *noise]
    ours: "on shared splits, {first} {own:.1f} and {rival} {other:.1f}: lead {mean}"
    run: [significance, *cheapest, seeds=3]
  - &general_lead  # A lead on datasets like the paper's.
    <<: *table_lead
    over: datasets
    says_significant: true
    rule:
      - >-
        Holds if the 95% interval of the lead is above 0 against every rival. Otherwise it does not hold, though
        while ICL lacks a dataset that the rival has, only an interval below 0 refutes it.
      - *bootstrap
      - The paper's eleven baselines are corrected for together.
    headline: true
    paper: beyond
    published: not tested
    run: [significance, seeds=1]
  - &change  # What one setting does to ICL, on datasets like the paper's.
    measure: evidence.leads
    against: icl
    over: datasets
  - &small_cost
    <<: *change
    above: -5  # The paper calls losses of 2.5 to 2.8 points small and one of 10.2 large. The limit of 5 is ours.
    rule: [Holds if mean F1 on the same splits falls by less than 5 points., *bootstrap]
  - &lower
    <<: *change
    below: 0
    rule: [Holds if mean F1 on the same splits falls., *bootstrap]
  - &split_tests
    ours: "{outcome}"
    rule: >-
      Wilcoxon tests over paired splits, one-sided, the reading that is kinder to the paper. Holds if every
      dataset reaches the level. Does not hold if one misses it with as many splits as the paper had, or if ICL
      is significantly behind on one.

claims:
  agreement.by_dataset:
    headline: true
    source: Table 2
    statement: On most datasets, ICL's F1 lies within the paper's spread over single splits.
    published: the last column of Table 2
    measure: main.agreement.agreeing_datasets
    above: 21.5
    ours: "on {agreeing} of {datasets}{misses}. Within 3 points on {near}"
    rule: >-
      A dataset agrees if F1 is within 3 points or 2 of the paper's SDs, whichever is more, which allows for a
      single split. This is a count and no test of equal means. Holds if 22 agree; does not hold if 22 are out of
      reach among the 28 datasets we could obtain.
    run: [agreement, "methods=[icl]", seeds=1]
  agreement.mean:
    headline: true
    source: Table 2
    statement: ICL's mean F1 can be reproduced.
    published: 69.7 on 30 datasets
    measure: main.agreement.gap_in_mean
    above: -3
    below: 3
    refuted: {below: 0, above: 0}
    ours: "{own:.1f} against the paper's {other:.1f} on the same datasets: {mean}"
    rule:
      - >-
        Does not hold if the 95% interval of our mean minus the paper's excludes 0. Otherwise holds if it lies
        within 3 points of 0. It takes the paper's means as exact.
      - *noise
    run: [agreement, *cheapest, "methods=[icl]", seeds=3, slow=1m, slow_seeds=1]

  significance.deep:
    <<: *table_lead
    headline: true
    source: Table 2
    evidence: table2
    statement: On the paper's datasets, ICL has a higher mean F1 than every configuration of GOAD and DROCC.
    published: ICL 69.7, GOAD (Thyroid) 55.9
    against: *deep
  significance.deep_in_general: &in_general
    <<: *general_lead
    source: Test over datasets
    evidence: significance-datasets
    statement: Over datasets, ICL's F1 is significantly higher than that of every GOAD and DROCC.
    published: not tested; its cells give p = 0.00018 against DROCC (Abalone), uncorrected
    against: *deep
    family: [*deep, *classical]
  significance.classical:
    <<: *table_lead
    headline: true
    source: Table 3
    evidence: table3
    statement: On the paper's datasets, ICL has a higher mean F1 than every classical method.
    published: ICL 69.7, KNN 67.7
    against: *classical
  significance.classical_in_general:
    <<: *in_general
    statement: Over datasets, ICL's F1 is significantly higher than every classical baseline's.
    published: not tested; its cells give p = 0.29 against KNN, uncorrected
    against: *classical
  significance.auc:
    <<: *table_lead
    headline: true
    source: Table 6
    evidence: table6
    statement: On the paper's datasets, ICL has a higher mean AUC than GOAD, DROCC and COPOD.
    published: ICL 89.7, GOAD at most 81.0, COPOD 79.1
    metric: auc
    against: [*deep, copod]
  significance.rank:
    headline: true
    source: Tables 2, 3
    evidence: table2
    statement: ICL has the best mean rank of the twelve methods.
    published: ICL 2.6, KNN 3.8
    measure: main.significance.leads_in_rank
    against: [*deep, *classical]
    above: 0
    ours: "ICL {own:.1f}, {rival} {other:.1f}: lead {mean}"
    form: "+.2f"
    rule: [*leads, *bootstrap]
    run: [significance, *cheapest, seeds=1]
  significance.scaled_knn_f1:
    <<: *general_lead
    source: Scaled KNN
    evidence: significance-control
    statement: Over datasets, ICL's F1 is significantly higher than that of KNN on scaled features.
    against: knn_scaled
  significance.scaled_knn_auc:
    <<: *general_lead
    source: Scaled KNN
    evidence: significance-auc-control
    statement: Over datasets, ICL's AUC is significantly higher than that of KNN on scaled features.
    against: knn_scaled
    metric: auc
  significance.knn_strongest:
    <<: *table_lead
    source: Tables 2, 3
    evidence: table3
    statement: On the paper's datasets, KNN is the strongest of the eleven baselines in mean F1.
    published: KNN 67.7, IForest 58.2
    of: knn
    against: &not_knn [*deep, copod, iforest, pidforest_authors, rrcf]
  significance.wins:
    <<: *split_tests
    source: Tables 2, 3
    evidence: significance-wins
    statement: Wherever ICL comes first, it beats the runner-up with Wilcoxon's p < 0.0001.
    published: p < 0.0001 on 9 datasets
    measure: main.significance.papers_wins
    below: &wins 0.0001
    level: *wins
    run: [significance]

  adbench.todays_methods:
    headline: true
    paper: beyond
    source: ADBench
    statement: Over ADBench's datasets, none of today's detectors has a significantly higher AUC than ICL.
    published: not tested
    measure: benchmark.adbench.rivals_ahead
    below: 0.5
    ours: "ICL is significantly ahead of {beaten} of {rivals}, and behind {ahead}{names}"
    rule: >-
      Wilcoxon tests that pair datasets, with Holm's correction for all the leaderboard's other methods. Holds if
      none is ahead of ICL with p < 0.05, which does not show that ICL is as good. Each needs 20 datasets.
    run: [adbench, seeds=1]

  table1.arrhythmia: &highest
    source: Table 1
    statement: ICL has a higher F1 than Table 1's baselines on arrhythmia.
    published: ICL 61.8, COPOD 58.2
    measure: main.table1.leads_on
    dataset: arrhythmia
    above: 0
    ours: "ICL {own:.1f}, {rival} {other:.1f}: lead {mean}"
    rule:
      - >-
        Holds if its lead on the same splits is above 0 against every baseline; on arrhythmia, also against DAGMM
        with min-max scaling.
      - *student
    run: [table1, gaps, "datasets=[arrhythmia]", seeds=3]
  table1.thyroid:
    <<: *highest
    statement: ICL has a higher F1 than Table 1's baselines on thyroid.
    published: ICL 76.8, FB-AE 75.0
    dataset: thyroid
    run: [table1, "datasets=[thyroid]", seeds=3]
  table1.kdd:
    <<: *highest
    statement: ICL has a higher F1 than Table 1's baselines on kdd.
    published: ICL 99.4, GOAD 98.4
    dataset: kdd
    run: [table1, "datasets=[kdd]", seeds=3]
  table1.kddrev:
    <<: *highest
    statement: ICL has a higher F1 than Table 1's baselines on kddrev.
    published: ICL 99.2, GOAD 98.9
    dataset: kddrev
    run: [table1, "datasets=[kddrev]", seeds=3]
  table1.significant:
    <<: *split_tests
    source: Table 1
    statement: On all four datasets, ICL beats the best other method with Wilcoxon's p < 0.001.
    published: p < 0.001 on 4 datasets
    measure: main.table1.tests_over_splits
    below: &level 0.001
    level: *level
    run: [table1]
  table1.strongest:
    source: Table 1
    statement: FB-AE and GOAD are the strongest of Table 1's baselines.
    published: mean F1 78.8 and 81.0, then DAGMM's 71.3
    measure: main.table1.strongest_baselines
    above: 0
    ours: "lead of {part} {mean}"
    rule: >-
      Compares mean F1 over the datasets that the paper has for each pair. Holds if the 95% interval of the
      lead, from split noise, is above 0 for both against each other baseline; does not hold if one is below 0.
      DAGMM counts twice: with our z-scores, and with min-max scaling on arrhythmia, where they handicap it.
    run: [table1, gaps, "datasets=[arrhythmia,thyroid,kdd,kddrev]", seeds=3]

  figure2.profile: &profile
    source: Figure 2
    statement: ICL's performance profile leads those of the eleven baselines.
    published: area 0.88 against at most 0.80, from its cells
    measure: main.figure2.leads_in_area
    above: 0
    against: [*deep, *classical]
    ours: "{first} {own:.2f}, {rival} {other:.2f}: lead {mean}"
    form: "+.2f"
    rule: [Compares the areas under the profiles of the twelve methods., *leads, *bootstrap]
    run: [figure2, seeds=1]
  figure2.stable:
    <<: *profile
    source: Section 5
    statement: ICL is more stable across datasets than GOAD and DROCC.
    published: 0.88 against at most 0.50, from its cells
    measure: main.figure2.leads_in_worst_quarter
    against: *deep
    rule:
      - The paper names no measure. Ours is the share of the best F1 that a method reaches on three datasets in four.
      - *leads
      - The interval is a bootstrap over datasets, of which it needs 20.

  table4.tanh: &ablation
    source: Table 4
    statement: Replacing F's tanh lowers F1.
    published: -10.6 points of F1
    measure: evidence.leads
    of: icl first_activation=leaky_relu
    against: icl
    over: splits
    datasets: *four
    below: 0
    rule: ["Holds if mean F1 over the four datasets, on the same splits, falls.", *student]
    run: [table4, seeds=3]
  table4.second_norm:
    <<: *ablation
    statement: Omitting the second normalisation lowers F1.
    published: -7.9 points of F1
    of: icl normalisation=first
  table4.first_norm:
    <<: *ablation
    statement: Omitting the first normalisation lowers F1.
    published: -3.0 points of F1
    of: icl normalisation=second
  table4.reversed_norms:
    <<: *ablation
    statement: Reversing the two normalisations lowers F1.
    published: -6.7 points of F1
    of: icl normalisation=reversed
  table4.no_norms:
    <<: *ablation
    statement: Omitting both normalisations lowers F1.
    published: -5.3 points of F1
    of: icl normalisation=none

  table7.small_cost:
    <<: *small_cost
    source: Table 7
    statement: Windows of one feature cost little F1.
    published: -2.6 points of F1
    of: icl k=1
    run: [table7, *cheapest, seeds=1]
  table7.still_leads:
    <<: *table_lead
    source: Table 7
    statement: With k = 1, ICL still has a higher mean F1 than every baseline.
    published: 67.0, although Table 3 gives KNN 67.7
    of: icl k=1
    against: [*deep, *classical]
    run: [table7, significance, *cheapest, seeds=3, slow=1m, slow_seeds=1]

  table8.fewer_layers:
    <<: *small_cost
    source: Table 8
    statement: One hidden layer fewer costs little F1.
    published: -2.8 points of F1
    of: icl hidden_layers=1
    run: &table8 [table8, *cheapest, seeds=1]
  table8.still_leads:
    <<: *table_lead
    source: Table 8
    statement: With one hidden layer, ICL still has a higher mean F1 than every baseline.
    published: 66.8, although Table 3 gives KNN 67.7
    of: icl hidden_layers=1
    against: [*deep, *classical]
    run: [table8, significance, *cheapest, seeds=3, slow=1m, slow_seeds=1]
  table8.more_layers:
    <<: *lower
    source: Table 8
    statement: One hidden layer more lowers F1.
    published: -10.2 points of F1
    of: icl hidden_layers=3
    run: *table8
  table8.loss_gap:
    <<: *lower
    source: Appendix H
    evidence: table8-losses
    statement: One hidden layer more narrows the gap between the losses of anomalous and normal rows.
    published: -0.58, from 1.52 to 0.95
    measure: studies.variants.leads_in_loss_gap
    of: icl hidden_layers=3
    ours: "{mean} in the gap"
    form: "+.2f"
    rule: ["Holds if the gap in the mean loss of a window, on the same splits, falls.", *bootstrap]
    run: *table8

  table9.order: &repeats
    source: Table 9
    statement: The original order of the features has no clear advantage over a permuted one.
    published: +0.3 points of F1 when permuted
    measure: studies.repeats.leads_of_repeats
    of: icl permute=all repeats=1
    against: icl repeats=1
    over: datasets
    above: -3
    below: 3
    ours: "{mean} points of F1 when permuted"
    rule: [Holds if permuting changes mean F1 by less than 3 points either way., *bootstrap]
    run: [table9, *cheapest, seeds=1]
  table9.one_repeat:
    <<: *repeats
    source: Appendix D
    statement: Even one repeat has a higher mean F1 than GOAD and COPOD.
    published: 64.1 against at most 55.9
    of: icl repeats=1
    against: [goad_thyroid, goad_kddrev, goad_kdd, copod]
    above: 0
    below: .inf
    ours: "{mean} points of F1 against {rival}"
    rule: [Holds if its lead on the same splits is above 0 against all four., *bootstrap]
    run: [table6, *cheapest, "methods=[icl,goad_thyroid,goad_kddrev,goad_kdd,copod]", seeds=1]

  table10.auc: &gaussian
    headline: true
    source: Table 10
    statement: ICL reaches an AUC of 88.1 on the correlated Gaussian.
    published: 88.1 ± 1.5
    excused_by: table10.out_of_reach
    excuse: "The fault is the experiment's: on the data as described, any detector reaches {}"
    measure: evidence.level
    of: icl repeats=1
    metric: auc
    datasets: [synthetic_correlated]
    above: 85.1
    below: 91.1
    ours: "AUC {mean}"
    form: ".1f"
    rule: [Holds if our AUC is within two published SDs of it., *student]
    run: [table10, seeds=3]
  table10.lead:
    <<: *gaussian
    headline: false
    statement: ICL has a higher AUC than every baseline on the correlated Gaussian.
    published: +14.1 points of AUC against GOAD (KDD)
    excuse: "The experiment as described cannot be the paper's, since any detector reaches {}"
    measure: evidence.leads
    against: [copod, iforest, ocsvm, goad_kdd, goad_thyroid]
    over: splits
    above: 0
    below: .inf
    ours: "{mean} points of AUC against {rival}"
    form: "+.1f"
    rule: [Holds if its lead on the same samples is above 0 against all five., *student]
  table10.out_of_reach:
    paper: beyond
    source: Table 10
    statement: No detector can reach the paper's AUC on the correlated Gaussian as it is described.
    published: 88.1 for ICL
    measure: studies.gaussian.best_possible
    below: 88.1
    ours: "at most {mean}"
    form: ".1f"
    rule: Holds if the AUC of the two Gaussians' likelihood ratio is below the paper's figure.

  table11.two_repeats:
    <<: *small_cost
    source: Table 11
    statement: Stopping at two repeats costs little F1.
    published: -2.5 points of F1
    measure: studies.repeats.leads_of_repeats
    of: icl repeats=faster
    run: &default_icl [figure5, *cheapest, seeds=1]
  table11.more_repeats:
    <<: *change
    source: Figure 7
    statement: Adding repeats raises F1.
    published: +5.5 points of F1, from Tables 2 and 9
    measure: studies.repeats.leads_of_repeats
    of: icl
    against: icl repeats=1
    above: 0
    rule: [Holds if the default repeats have a higher mean F1 than the first alone., *bootstrap]
    run: *default_icl

  figure3.learned: &assumption
    source: Figures 3 and 4
    statement: "Assumption 1: normal rows are matched far better than by guessing."
    published: on the vast majority of datasets
    measure: studies.assumptions.share_that_meets
    assumption: 1
    above: 0.799  # 80% itself is enough.
    ours: "on {passing} of {datasets}{misses}"
    rule: Holds if their mean loss is under half of ln m on 80% of the datasets, of which it needs 20.
    run: *default_icl
  figure3.specific:
    <<: *assumption
    statement: "Assumption 2: anomalous rows are matched far worse than normal ones."
    published: almost always; not on pima and vertebral
    assumption: 2
    rule: Holds if their mean loss is over twice that of normal rows on 80% of the datasets, of which it needs 20.

  figure5.normal_loss: &correlation
    source: Figure 5
    statement: The loss of normal rows is not highly correlated with F1.
    published: r = -0.16, p = 0.40
    measure: studies.assumptions.correlation
    of: normal_loss
    above: -0.5
    below: 0.5
    ours: "r = {mean}"
    form: ".2f"
    rule: Holds if Pearson's r is between -0.5 and 0.5. The interval is Fisher's, and needs 20 datasets.
    run: *default_icl
  figure5.loss_gap:
    <<: *correlation
    statement: The gap between the losses of normal and anomalous rows is highly correlated with F1.
    published: r = -0.76, p = 1.3e-06
    of: gap
    above: -.inf
    below: -0.5
    rule: Holds if Pearson's r is below -0.5. The interval is Fisher's, and needs 20 datasets.

  figure6.tanh:
    source: Figure 6
    statement: The tanh in F slows down learning on noise.
    published: a higher loss with tanh on most epochs
    measure: studies.convergence.epochs_behind_with_tanh
    above: 50
    ours: "higher in {mean}% of the epochs"
    form: ".0f"
    rule: ["Holds if the loss with tanh is higher in over half of the epochs, averaged over d.", *student]
    run: [figure6, seeds=3]

  figure7.k: &insensitive
    source: Figure 7
    statement: F1 is largely insensitive to k.
    published: shown in a figure, without numbers
    measure: studies.sensitivity.changes
    setting: k
    datasets: *four
    above: -5
    ours: "{mean} points of F1 for {first}"
    rule: [Holds if no value of our grid lowers mean F1 over the four datasets by 5 points., *student]
    run: [figure7, seeds=3]
  figure7.u: {<<: *insensitive, statement: F1 is largely insensitive to u., setting: u}
  figure7.tau: {<<: *insensitive, statement: F1 is largely insensitive to τ., setting: tau}

  figure8.similar:
    source: Figure 8
    statement: On Arrhythmia, F1 is similar for every k.
    published: 58.6 to 67.2
    measure: studies.sensitivity.spread_over_k
    below: 10
    ours: "{lowest:.1f} to {highest:.1f}"
    rule: Holds if the means lie within 10 points of each other. It needs 8 values of k with 3 splits.
    run: [figure8, &widths "settings.k=[null,1,30,63,90,110,137,150]", seeds=3]
  figure8.leads:
    source: Figure 8
    statement: On Arrhythmia, ICL has a higher F1 than every baseline for every k.
    published: at least 58.6, although Table 3 gives KNN 61.8
    measure: studies.sensitivity.leads_over_k
    above: 0
    ours: "{mean} points of F1 for {first} against {rival}"
    rule: ["Holds if each k leads the best baseline on the same splits, for 8 values.", *student]
    run: [figure8, significance, "datasets=[arrhythmia]", *widths, seeds=3]

  figure9.tenth:
    source: Figure 9
    statement: On Gaussian noise with a mean for each feature, the same loss takes a tenth of the epochs.
    published: 0.1 of the epochs on uniform noise
    measure: studies.convergence.ratio_of_epochs
    below: 0.2
    ours: "{mean} of the epochs"
    form: ".2f"
    rule:
      - >-
        Holds if the ratio of the epochs to a loss of 0.1, averaged over d, is below 0.2. A run that never gets
        there counts with all its epochs.
      - *student
    run: [figure9, seeds=3]

  appendix_e.blind:
    source: Appendix E
    statement: With k = 2 and no permutation, ICL cannot tell (0, 0, 0, 1, 0) from (0, 1, 0, 0, 0).
    published: the same losses for both, so an AUC of 50
    measure: evidence.level
    of: icl repeats=1
    metric: auc
    datasets: [synthetic_symmetric]
    below: 60
    ours: "AUC {mean}"
    form: ".1f"
    rule: [Holds if the AUC on the exact rows is below 60., *student]
    run: [appendix_e, seeds=3]

  appendix_f.other_rows:
    <<: *lower
    source: Appendix F
    statement: Negatives from other rows give a lower F1.
    published: lower on almost all datasets
    of: icl negatives=rows
    ours: "{mean} points of F1; lower on {losses} of {datasets}"
    run: [appendix_f, *cheapest, seeds=1]

  explanations.thyroid: &leader
    source: Section 4
    statement: On Thyroid, T3 leads the explanations of the detected anomalies.
    published: 83%
    measure: studies.explanations.leading_share
    example: thyroid
    above: 73
    ours: "{mean}% by the mean window loss ({window_sums:.0f}% by the sum, {default:.0f}% by counterfactuals)"
    form: ".0f"
    rule: ["Holds if, by the mean loss of a feature's windows, the share is at most 10 points under the paper's.", *student]
    run: [explanations, "datasets=[thyroid]", "methods=[icl]", seeds=3]
  explanations.gaussian:
    <<: *leader
    evidence: explanations-gaussian
    statement: In the Gaussian study, the correlated pair leads the explanations.
    published: 89%
    example: gaussian
    above: 79
    run: [explanations, "datasets=[synthetic_correlated]", seeds=3]
  explanations.planted:
    paper: beyond
    source: Explanations
    evidence: explanations
    statement: When one cell is wrong, ICL's default explanation names it in 90% of rows.
    measure: studies.explanations.planted_hits
    above: 90
    ours: "{mean}% for a {part}, the harder kind"
    form: ".1f"
    rule: ["Holds if it does for both kinds of planted fault, over the two synthetic sets.", *student]
    run: [explanations, "datasets=[synthetic_related_8,synthetic_related_30]", "methods=[icl]", seeds=3]

  knn_k.five_is_best:
    <<: *table_lead
    source: Appendix C
    statement: On the paper's datasets, K = 5 gives KNN its highest mean F1.
    published: 67.1 for K = 1, 66.3 for K = 2, 67.7 for K = 5, 66.8 for K = 10, 66.4 for K = 20
    of: knn
    against: &other_ks [knn n_neighbors=1, knn n_neighbors=2, knn n_neighbors=10, knn n_neighbors=20]
    run: [knn_k, *cheapest, seeds=3]
  knn_k.always_strongest:
    <<: *table_lead
    source: Appendix C
    statement: With every K tried, KNN has a higher mean F1 than the other ten baselines.
    published: at least 66.3 against IForest's 58.2
    of: [knn, *other_ks]
    against: *not_knn
    run: [knn_k, significance, *cheapest, seeds=3]

  emmv.em_novelty: &goix
    headline: true
    paper: goix
    source: EM, novelty setting
    evidence: emmv_agreement
    statement: &em Where ROC and PR agree on the better of two detectors, EM finds it in about 80% of cases.
    published: 27/33
    measure: emmv.agreement.share
    protocol: goix_novelty
    criterion: EM
    above: 0.5
    refuted: {below: 0.8}
    ours: "{count} ({mean}) by his grids; {exact} by exact areas, where both volumes could be measured"
    form: ".0%"
    rule: >-
      Does not hold if the 95% interval over datasets lies below 80%; holds if it reaches 80% and lies above a
      coin's 50%. It needs 10 datasets.
    run: [emmv, seeds=1]
  emmv.mv_novelty: &goix_mv
    <<: *goix
    headline: false
    source: MV, novelty setting
    statement: Where ROC and PR agree on the better of two detectors, MV finds it in about 80% of cases.
    published: 25/33
    criterion: MV
  emmv.em_unsupervised:
    <<: *goix_mv
    source: EM, unsupervised setting
    statement: *em
    published: 24/31
    protocol: goix_unsupervised
    criterion: EM
  emmv.mv_unsupervised:
    <<: *goix_mv
    source: MV, unsupervised setting
    published: 24/31
    protocol: goix_unsupervised

  selection.em_clean: &pick
    paper: beyond
    source: Choosing a detector
    evidence: selection_clean
    statement: With clean training rows, the detector that EM picks has a higher AUC than a random pick.
    measure: emmv.selection.gain
    criterion: EM
    above: 0
    ours: "{mean} points of AUC"
    rule: >-
      Decided by the 95% bootstrap interval of the mean gain over datasets, if Wilcoxon's test agrees. It needs 8
      datasets.
    run: [selection, seeds=1]
  selection.mv_clean:
    <<: *pick
    statement: With clean training rows, the detector that MV picks has a higher AUC than a random pick.
    criterion: MV
  selection.em_unlabelled: &unlabelled
    <<: *pick
    headline: true
    evidence: selection_unlabelled
    statement: On an unlabelled table with anomalies, the detector that EM picks has a higher AUC than a random pick.
    protocol: {setting: holdout_mixed}
  selection.mv_unlabelled:
    <<: *unlabelled
    headline: false
    statement: On an unlabelled table with anomalies, the detector that MV picks has a higher AUC than a random pick.
    criterion: MV

  icl_plus.f1: &blend
    paper: beyond
    source: Neighbour blend
    evidence: icl_plus_f1-leads
    statement: Over datasets, the neighbour blend has a higher F1 than the cheap controls.
    measure: evidence.leads
    of: icl_plus
    against: [knn_scaled, iforest]
    over: datasets
    metric: f1
    above: 0
    ours: "{own:.1f}, {rival} {other:.1f}: lead {mean}"
    rule: [*leads, *bootstrap]
    run: [icl_plus, *cheapest, seeds=3]
  icl_plus.auc:
    <<: *blend
    evidence: icl_plus_auc-leads
    statement: Over datasets, the neighbour blend has a higher AUC than the cheap controls.
    metric: auc
  icl_plus.unsupervised_f1: &contaminated
    <<: *blend
    evidence: icl_plus_unsupervised_f1-leads
    statement: Fitted and scored on all rows, the neighbour blend has a higher F1 than the cheap controls.
    protocol: unsupervised
    of: icl_plus_contaminated
  icl_plus.unsupervised_auc:
    <<: *contaminated
    evidence: icl_plus_unsupervised_auc-leads
    statement: Fitted and scored on all rows, the neighbour blend has a higher AUC than the cheap controls.
    metric: auc

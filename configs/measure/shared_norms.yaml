# ICL's test scores once its batch norms treat every window alike, as Appendix E assumes.
_target_: icl.measures.losses.shared_norms

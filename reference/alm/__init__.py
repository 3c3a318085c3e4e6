"""ALM, the active learning method: a function of several inputs, learnt from planes of one input each."""

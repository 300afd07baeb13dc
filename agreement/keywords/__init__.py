"""Agreement on keywords: coefficients, consensus, and how reliable each annotator is."""

from ._fields import with_keyword_results as with_keyword_results
from ._fusion import consensus_region as consensus_region
from ._regions import RegionComparison as RegionComparison
from ._regions import compare_regions as compare_regions

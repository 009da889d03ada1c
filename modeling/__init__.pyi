# The public names. Type checkers read this file, and so does __init__.py.
from .benchmarking.benchmark import benchmark as benchmark
from .data import Columns as Columns
from .data import inspect_documents as inspect_documents
from .data import iter_documents as iter_documents
from .data import load_documents as load_documents
from .data.corpus import Corpus as Corpus
from .data.prose_sentences import split_sentences as split_sentences
from .errors import UserError as UserError
from .evaluation.facet_suite import evaluate_facets as evaluate_facets
from .evaluation.metric import metric_path as metric_path
from .evaluation.model_scores import evaluate_model as evaluate_model
from .evaluation.word_mover import word_mover_similarity as word_mover_similarity
from .export.estimator import KeyGen2Vec as KeyGen2Vec
from .export.static_model import export_model2vec as export_model2vec
from .hub.upload import push_metric as push_metric
from .hub.upload import push_model as push_model
from .loading import load_model as load_model
from .models.configuration_keygen2vec import KeyGen2VecConfig as KeyGen2VecConfig
from .models.configuration_multifacet import MultiFacetConfig as MultiFacetConfig
from .models.modeling_keygen2vec import KeyGen2VecModel as KeyGen2VecModel
from .models.modeling_keygen2vec import KeyGen2VecOutput as KeyGen2VecOutput
from .models.modeling_multifacet import MultiFacetModel as MultiFacetModel
from .models.modeling_multifacet import MultiFacetOutput as MultiFacetOutput
from .search.duplicates import DuplicateGroup as DuplicateGroup
from .search.duplicates import find_duplicates as find_duplicates
from .search.search_index import SearchHit as SearchHit
from .search.search_index import SearchIndex as SearchIndex
from .tagging.audit import TagFinding as TagFinding
from .tagging.audit import audit_tags as audit_tags
from .topics.clusters import Clustering as Clustering
from .topics.clusters import assign_documents as assign_documents
from .topics.clusters import cluster_documents as cluster_documents
from .topics.saved_clusters import Cluster as Cluster
from .training.facets.trainer import train_facets as train_facets
from .training.keygen.trainer import train as train

__version__: str

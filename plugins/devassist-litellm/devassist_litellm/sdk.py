"""LiteLLM, set up to contact only the model and to print nothing. Importing it takes seconds."""

import os

# Otherwise it downloads these tables.
os.environ.setdefault("LITELLM_LOCAL_MODEL_COST_MAP", "True")
os.environ.setdefault("LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS", "True")
# Otherwise it loads any .env above its own folder, which may be the untrusted project's.
os.environ.setdefault("LITELLM_MODE", "PRODUCTION")

import litellm

litellm.suppress_debug_info = True  # It would go to stdout, and spoil --json.
litellm.disable_token_counter = True  # It would pass a guess off as the service's count.
litellm.disable_hf_tokenizer_download = True

__all__ = ["litellm"]

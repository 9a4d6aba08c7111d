"""`bedrock:`, `vertex:`, `azure:` and `foundry:`: the vendors' APIs as the clouds host them.

Each goes through its SDK's own client for that cloud. None has a default model, so none is ever
chosen unasked. Without a key, the cloud's library looks for credentials at the first request.
"""

import functools
import importlib
import importlib.util
import os
import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from devassist import ModelConfig, Provider, UsageError

from ._failures import Endpoint
from ._streamed_model import Json, checked_url
from .anthropic import AnthropicModel
from .gemini import GeminiModel
from .openai import ResponsesModel

if TYPE_CHECKING:
    import anthropic
    import httpx2
    import openai
    from google import genai

BEDROCK_KEY = "AWS_BEARER_TOKEN_BEDROCK"
VERTEX_TOKEN = "GOOGLE_OAUTH_ACCESS_TOKEN"
AZURE_KEY, AZURE_TOKEN = "AZURE_OPENAI_API_KEY", "AZURE_OPENAI_AD_TOKEN"
FOUNDRY_KEY = "ANTHROPIC_FOUNDRY_API_KEY"
VERTEX_HOSTS = {
    "global": "aiplatform.googleapis.com",
    "us": "aiplatform.us.rep.googleapis.com",
    "eu": "aiplatform.eu.rep.googleapis.com",
}


class BedrockModel(AnthropicModel):
    """Claude on Amazon Bedrock."""

    caches_automatically = False

    def __init__(self, endpoint: Endpoint, region: str) -> None:
        super().__init__(endpoint)
        self._region = region

    def client(self, **options: Any) -> "anthropic.AnthropicBedrock":
        import anthropic

        return anthropic.AnthropicBedrock(
            api_key=self.endpoint.key, aws_region=self._region, **options
        )


class VertexProject:
    """A Google Cloud project, with a token for it or the application default credentials."""

    def __init__(self, name: str, location: str, token: str | None) -> None:
        self.name, self.location, self._token = name, location, token

    @functools.cached_property
    def credentials(self) -> Any:
        # By name, since these parts of google-auth are not typed.
        if self._token:
            return importlib.import_module("google.oauth2.credentials").Credentials(self._token)
        scopes = ["https://www.googleapis.com/auth/cloud-platform"]
        return importlib.import_module("google.auth").default(scopes=scopes)[0]


class VertexClaudeModel(AnthropicModel):
    """Claude on Vertex AI."""

    caches_automatically = False

    def __init__(self, endpoint: Endpoint, project: VertexProject) -> None:
        super().__init__(endpoint)
        self._project = project

    def client(self, **options: Any) -> "anthropic.AnthropicVertex":
        import anthropic

        project = self._project
        options["base_url"] = self.endpoint.root.removesuffix("/v1") + "/v1"
        return anthropic.AnthropicVertex(
            project_id=project.name,
            region=project.location,
            credentials=project.credentials,
            **options,
        )


class VertexGeminiModel(GeminiModel):
    """Gemini on Vertex AI."""

    def __init__(self, endpoint: Endpoint, project: VertexProject) -> None:
        super().__init__(endpoint)
        self._project = project

    def client(self, options: "genai.types.HttpOptions") -> "genai.Client":
        from google import genai

        return genai.Client(
            vertexai=True,
            project=self._project.name,
            location=self._project.location,
            credentials=self._project.credentials,
            http_options=options,
        )


class AzureModel(ResponsesModel):
    """A deployment on Azure OpenAI, through version 1 of its API."""

    def client(self, http: "httpx2.Client") -> "openai.OpenAI":
        import openai

        key = self.endpoint.key
        credential: Json = {"azure_ad_token" if self.endpoint.is_token else "api_key": key}
        if not key:
            credential = _entra_id("https://cognitiveservices.azure.com/.default")
        return openai.AzureOpenAI(
            # The portal also shows longer URLs, for a deployment or for one operation.
            base_url=re.sub(r"(?<!/)/openai(/.*)?$", "", self.endpoint.root) + "/openai/v1",
            api_version="v1",
            http_client=http,
            max_retries=0,
            **credential,
        )


class FoundryModel(AnthropicModel):
    """Claude on Microsoft Foundry."""

    caches_automatically = False

    def client(self, **options: Any) -> "anthropic.AnthropicFoundry":
        import anthropic

        key = self.endpoint.key
        options |= {"api_key": key} if key else _entra_id("https://ai.azure.com/.default")
        client: anthropic.AnthropicFoundry = anthropic.AnthropicFoundry(**options)
        return client


@functools.cache
def _entra_id(scope: str) -> Json:
    """The argument that signs a client in with Azure's default credentials."""
    identity = importlib.import_module("azure.identity")
    tokens = identity.get_bearer_token_provider(identity.DefaultAzureCredential(), scope)
    return {"azure_ad_token_provider": tokens}


def _bedrock(config: ModelConfig) -> BedrockModel:
    _need_extra("bedrock", "boto3", "bedrock needs boto3")
    region = _name_in("AWS_REGION", "AWS_DEFAULT_REGION") or _region_of_aws_profile()
    if not region:
        raise UsageError("bedrock needs a region: set AWS_REGION")
    url = _url(config, "ANTHROPIC_BEDROCK_BASE_URL")
    url = url or f"https://bedrock-runtime.{region}.amazonaws.com"
    return BedrockModel(_endpoint(config, url, f"{BEDROCK_KEY}, or your AWS credentials"), region)


def _region_of_aws_profile() -> str | None:
    try:
        region: str | None = importlib.import_module("boto3").Session().region_name
    except importlib.import_module("botocore.exceptions").BotoCoreError as error:
        raise UsageError(f"bedrock: {error}") from None
    return region


def _vertex(config: ModelConfig) -> VertexClaudeModel | VertexGeminiModel:
    name = _name_in("GOOGLE_CLOUD_PROJECT", "ANTHROPIC_VERTEX_PROJECT_ID")
    if not name:
        raise UsageError("vertex needs a project: set GOOGLE_CLOUD_PROJECT")
    location = _name_in("GOOGLE_CLOUD_LOCATION", "CLOUD_ML_REGION") or "global"
    host = VERTEX_HOSTS.get(location, f"{location}-aiplatform.googleapis.com")
    is_claude = config.name.startswith("claude")
    url = _url(config, "ANTHROPIC_VERTEX_BASE_URL" if is_claude else "GOOGLE_VERTEX_BASE_URL")
    keys = f"{VERTEX_TOKEN}, or run `gcloud auth application-default login`"
    endpoint = _endpoint(config, url or f"https://{host}", keys)
    project = VertexProject(name, location, config.api_key)
    return (VertexClaudeModel if is_claude else VertexGeminiModel)(endpoint, project)


def _azure(config: ModelConfig) -> AzureModel:
    url = _url(config, "AZURE_OPENAI_ENDPOINT")
    if not url:
        raise UsageError("azure needs its resource's URL: set AZURE_OPENAI_ENDPOINT")
    if not config.api_key:
        _need_extra("azure", "azure.identity", f"azure needs {AZURE_KEY}, or else Entra ID")
    url = urlsplit(url)._replace(query="").geturl()  # It may name a dated version of the API.
    return AzureModel(_endpoint(config, url, f"{AZURE_KEY}, or run `az login`"))


def _foundry(config: ModelConfig) -> FoundryModel:
    url = _url(config, "ANTHROPIC_FOUNDRY_BASE_URL")
    if not (url or (resource := _name_in("ANTHROPIC_FOUNDRY_RESOURCE"))):
        raise UsageError("foundry needs its resource's name: set ANTHROPIC_FOUNDRY_RESOURCE")
    if not config.api_key:
        _need_extra("azure", "azure.identity", f"foundry needs {FOUNDRY_KEY}, or else Entra ID")
    url = url or f"https://{resource}.services.ai.azure.com/anthropic"
    return FoundryModel(_endpoint(config, url, f"{FOUNDRY_KEY}, or run `az login`"))


def _endpoint(config: ModelConfig, url: str, keys: str) -> Endpoint:
    return Endpoint(
        url=url,
        model=config.name,
        key=config.api_key,
        key_variable=keys,
        is_token=config.key_variable == AZURE_TOKEN,
        if_unknown_model="check --model, and that it is enabled for your account and region",
    )


def _url(config: ModelConfig, variable: str) -> str | None:
    url = os.environ.get(variable, "").strip()
    return config.base_url or (checked_url(url, variable) if url else None)


def _name_in(*variables: str) -> str | None:
    """The first of these variables that is set. It goes into a URL, so it must be a plain name."""
    for variable in variables:
        if name := os.environ.get(variable, "").strip():
            if not re.fullmatch(r"[\w.:-]+", name, re.ASCII):
                raise UsageError(f"{variable} must be a plain name, not a URL or a path")
            return name
    return None


def _need_extra(extra: str, module: str, why: str) -> None:
    try:
        is_installed = importlib.util.find_spec(module) is not None
    except ImportError:
        is_installed = False
    if not is_installed:
        raise UsageError(f"{why}: pip install 'devassist-agent[{extra}]'")


def _provider(
    name: str, make: Callable[[ModelConfig], Any], prices: str, sdk: str, *keys: str
) -> Provider:
    def create(config: ModelConfig) -> Any:
        if not config.name:
            raise UsageError(f"{name} needs a model: --model {name}:NAME")
        return make(config)

    return Provider(
        name=name,
        create=create,
        key_variables=keys,
        imports=(sdk,),
        price_list=prices,
        places_notices=True,
    )


PROVIDERS = (
    _provider("bedrock", _bedrock, "aws", "anthropic.resources.messages", BEDROCK_KEY),
    _provider("vertex", _vertex, "google", "google.auth", VERTEX_TOKEN),
    _provider("azure", _azure, "azure", "openai.resources.responses", AZURE_KEY, AZURE_TOKEN),
    _provider("foundry", _foundry, "anthropic", "anthropic.resources.messages", FOUNDRY_KEY),
)

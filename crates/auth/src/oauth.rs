//! The token request of the two OAuth2 grants.

use std::{
    sync::Arc,
    time::{Duration, SystemTime},
};

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use errand_core::{
    manifest::{Auth, SendAs},
    redact::Redactor,
    text::{first_chars, plain},
};
use http::header::{ACCEPT, CONTENT_TYPE};
use oauth2::{AuthType, ClientId, ClientSecret, HttpRequest, HttpResponse, Scope, TokenUrl, basic::BasicClient};
use rustls::{
    SignatureScheme,
    pki_types::{PrivateKeyDer, pem::PemObject},
    sign::Signer,
};
use serde_json::{Map, Value, json};

use crate::{AuthError, mend_pem};

/// Sends a token request through the address guard, and reads a bounded answer.
pub trait Transport: Sync {
    fn send(&self, request: HttpRequest) -> impl Future<Output = Result<HttpResponse, AuthError>> + Send;
}

pub(crate) enum Grant {
    /// The same request serves every time.
    ClientCredentials(Box<HttpRequest>),
    JwtBearer {
        token_url: String,
        signer: Arc<dyn Signer>,
        header: Value,
        claims: Map<String, Value>,
    },
}

impl Grant {
    pub fn new<'a>(auth: &Auth, secret: impl Fn(&str) -> Result<&'a str, AuthError>) -> Result<Self, AuthError> {
        match auth {
            Auth::Oauth2ClientCredentials {
                token_url,
                client_id_secret,
                client_secret_secret,
                send_as,
                scope,
                extra,
                ..
            } => {
                let client = BasicClient::new(ClientId::new(secret(client_id_secret)?.trim().to_owned()))
                    .set_client_secret(ClientSecret::new(secret(client_secret_secret)?.trim().to_owned()))
                    .set_auth_type(if *send_as == SendAs::Basic { AuthType::BasicAuth } else { AuthType::RequestBody })
                    .set_token_uri(TokenUrl::new(token_url.clone()).map_err(failed)?);
                let exchange = client.exchange_client_credentials().add_scopes(scope.clone().map(Scope::new));
                let exchange =
                    extra.iter().fold(exchange, |exchange, (name, value)| exchange.add_extra_param(name, value));
                // The crate writes the request, but its reader refuses replies that real servers give. So the request
                // is taken from it here, and both grants share one forgiving reader.
                let written = std::cell::Cell::new(None);
                let _ = exchange.request(&|request| {
                    written.set(Some(request));
                    Err::<HttpResponse, _>(std::fmt::Error)
                });
                written.take().map(Box::new).map(Self::ClientCredentials).ok_or_else(|| failed("its URL is not valid"))
            }
            Auth::Oauth2JwtBearer {
                token_url, private_key_secret, issuer, subject, audience, scope, key_id, ..
            } => {
                let signer = rsa_signer(secret(private_key_secret)?);
                let signer = signer.ok_or_else(|| AuthError::BadPrivateKey(private_key_secret.clone()))?;
                let audience = audience.as_ref().unwrap_or(token_url);
                let header = given([("alg", Some("RS256")), ("typ", Some("JWT")), ("kid", key_id.as_deref())]).into();
                let (subject, scope) = (subject.as_deref(), scope.as_deref());
                let claims =
                    given([("iss", Some(issuer)), ("sub", subject), ("aud", Some(audience)), ("scope", scope)]);
                Ok(Self::JwtBearer { token_url: token_url.clone(), signer, header, claims })
            }
            _ => Err(failed("this auth type has no token")),
        }
    }

    /// The Base64 in the token request's Basic header, from which the client's secret can be read.
    pub fn basic_pair(&self) -> Option<String> {
        let Self::ClientCredentials(request) = self else { return None };
        request.headers().get(http::header::AUTHORIZATION)?.to_str().ok()?.strip_prefix("Basic ").map(Into::into)
    }

    /// A token and its lifetime.
    pub async fn request(
        &self,
        transport: &impl Transport,
        secrets: &Redactor,
    ) -> Result<(String, Option<Duration>), AuthError> {
        let (request, assertion) = match self {
            Self::ClientCredentials(request) => ((**request).clone(), None),
            Self::JwtBearer { token_url, signer, header, claims } => {
                let assertion = assertion(&**signer, header, claims.clone())?;
                let body =
                    format!("grant_type=urn%3Aietf%3Aparams%3Aoauth%3Agrant-type%3Ajwt-bearer&assertion={assertion}");
                let request = http::Request::post(token_url).header(ACCEPT, "application/json");
                let request = request.header(CONTENT_TYPE, "application/x-www-form-urlencoded").body(body.into_bytes());
                (request.map_err(failed)?, Some(assertion))
            }
        };
        let response = transport.send(request).await?;
        read_reply(&response, &secrets.and(Vec::from_iter(assertion)))
    }
}

fn read_reply(response: &HttpResponse, secrets: &Redactor) -> Result<(String, Option<Duration>), AuthError> {
    let text = String::from_utf8_lossy(response.body());
    let reply: Value = serde_json::from_str(text.trim_start_matches('\u{feff}')).unwrap_or_default();
    let status = response.status();
    if let Some(token) = reply["access_token"].as_str().filter(|token| status.is_success() && !token.is_empty()) {
        let seconds = plain(&reply["expires_in"]).trim().parse().ok();
        return Ok((token.to_owned(), seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())));
    }
    // Only the standard's error fields are repeated: any other might hold a token.
    let said: Vec<&str> = ["error", "error_description"].into_iter().filter_map(|key| reply[key].as_str()).collect();
    let status = status.as_u16();
    Err(match secrets.text(&said.join(": ")) {
        said if said.is_empty() => failed(format_args!("the answer (HTTP {status}) had no access_token")),
        said => failed(format_args!("HTTP {status}, {}", first_chars(&said, 300).trim_end_matches('.'))),
    })
}

fn assertion(signer: &dyn Signer, header: &Value, mut claims: Map<String, Value>) -> Result<String, AuthError> {
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
    // Some servers refuse an assertion that lasts longer than three minutes.
    claims.extend([("iat".to_owned(), json!(now)), ("exp".to_owned(), json!(now + 180))]);
    let signed = [header, &claims.into()].map(|part| URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
    let signature = signer.sign(signed.as_bytes()).map_err(|error| AuthError::Signing(error.to_string()))?;
    Ok(format!("{signed}.{}", URL_SAFE_NO_PAD.encode(signature)))
}

fn rsa_signer(pem: &str) -> Option<Arc<dyn Signer>> {
    let key = PrivateKeyDer::from_pem_slice(mend_pem(pem).as_bytes()).ok()?;
    let key = rustls::crypto::ring::sign::any_supported_type(&key).ok()?;
    key.choose_scheme(&[SignatureScheme::RSA_PKCS1_SHA256]).map(Arc::from)
}

fn given<const N: usize>(members: [(&str, Option<&str>); N]) -> Map<String, Value> {
    members.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?.into()))).collect()
}

fn failed(cause: impl std::fmt::Display) -> AuthError {
    AuthError::TokenRequest(format!("{cause}."))
}

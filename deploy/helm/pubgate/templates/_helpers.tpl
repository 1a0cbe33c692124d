{{/* Short enough to take the suffix -dashboard. */}}
{{- define "pubgate.name" -}}
{{- contains "pubgate" .Release.Name | ternary .Release.Name (printf "%s-pubgate" .Release.Name) | trunc 53 | trimSuffix "-" -}}
{{- end -}}

{{- define "pubgate.selector" -}}
app.kubernetes.io/name: pubgate
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "pubgate.labels" -}}
{{ include "pubgate.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end -}}

{{- define "pubgate.serviceAccount" -}}
{{- .Values.serviceAccount.name | default (include "pubgate.name" .) -}}
{{- end -}}

{{/* The text of pubgate.toml. */}}
{{- define "pubgate.settings" -}}
{{- $settings := deepCopy .Values.settings -}}
{{- with .Values.clusterTokens -}}
  {{- if .issuer -}}
    {{- $auth := $settings.auth | default dict -}}
    {{- $own := "/var/run/secrets/kubernetes.io/serviceaccount" -}}
    {{- $issuer := dict "issuer" .issuer "jwks_url" .jwksUrl "ca_file" (print $own "/ca.crt") "token_file" (print $own "/token") -}}
    {{- $grants := $auth.grants | default list -}}
    {{- range .grants -}}
      {{- $grants = append $grants (merge (dict "issuer" $issuer.issuer) .) -}}
    {{- end -}}
    {{- $_ := set $auth "issuers" (append ($auth.issuers | default list) $issuer) -}}
    {{- $_ = set $auth "grants" $grants -}}
    {{- $_ = set $settings "auth" $auth -}}
  {{- else if .grants -}}
    {{- fail "clusterTokens.grants needs clusterTokens.issuer" -}}
  {{- end -}}
{{- end -}}
{{- if not (or (hasKey .Values.secrets "auth.secret") (dig "auth" "issuers" list $settings) .Values.env) -}}
  {{- fail "nobody could sign in; set secrets.\"auth.secret\", clusterTokens.issuer or settings.auth.issuers" -}}
{{- end -}}
{{- include "pubgate.restoreIntegers" $settings -}}
{{- toToml $settings -}}
{{- end -}}

{{/* Helm reads every number in a values file as a float. This makes the whole ones in a map integers again. */}}
{{- define "pubgate.restoreIntegers" -}}
{{- $map := . -}}
{{- range $key, $value := $map -}}
  {{- if kindIs "map" $value -}}
    {{- include "pubgate.restoreIntegers" $value -}}
  {{- else if kindIs "slice" $value -}}
    {{- $items := list -}}
    {{- range $value -}}
      {{- $holder := dict "item" . -}}
      {{- include "pubgate.restoreIntegers" $holder -}}
      {{- $items = append $items $holder.item -}}
    {{- end -}}
    {{- $_ := set $map $key $items -}}
  {{- else if and (kindIs "float64" $value) (eq (floor $value) $value) -}}
    {{- $_ := set $map $key (int64 $value) -}}
  {{- end -}}
{{- end -}}
{{- end -}}

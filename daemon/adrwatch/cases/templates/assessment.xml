{# The patient (D), reactions (E) and drugs (G) of a case. #}
{% set SEX_CODES = {"male": 1, "female": 2} %}
{% set ROLE_CODES = {"suspect": 1, "concomitant": 2} %}
{% set ACTION_CODES = {"withdrawn": 1, "dose_reduced": 2, "dose_increased": 3, "unchanged": 4} %}
{% set OUTCOME_CODES = {"recovered": 1, "recovering": 2, "not_recovered": 3, "fatal": 5} %}
{% set CRITERION_CODES = {
  "death": 34, "life_threatening": 21, "hospitalization": 33,
  "disability": 35, "congenital_anomaly": 12, "medically_important": 26,
} %}

{% macro render_assessment(case) %}
{% set age, sex = case.get_reportable_value("age_years"), case.get_reportable_value("sex") %}
<adverseEventAssessment classCode="INVSTG" moodCode="EVN">
  <subject1 typeCode="SBJ"><primaryRole classCode="INVSBJ">
  {# D.1, D.5 #}
  <player1 classCode="PSN" determinerCode="INSTANCE">
    <name nullFlavor="UNK"/>
    {% if sex in SEX_CODES %}
    <administrativeGenderCode code="{{ SEX_CODES[sex] }}" codeSystem="1.0.5218"/>
    {% else %}
    <administrativeGenderCode nullFlavor="UNK"/>
    {% endif %}
  </player1>
  {% if age %}
  {# D.2.2 #}
  <subjectOf2 typeCode="SBJ"><observation classCode="OBS" moodCode="EVN">
    <code code="3" codeSystem="2.16.840.1.113883.3.989.2.1.1.19"/><value xsi:type="PQ" value="{{ age }}" unit="a"/>
  </observation></subjectOf2>
  {% endif %}
  {# D.7.2 #}
  <subjectOf2 typeCode="SBJ"><organizer classCode="CATEGORY" moodCode="EVN">
    <code code="1" codeSystem="2.16.840.1.113883.3.989.2.1.1.20"/>
    <component typeCode="COMP"><observation classCode="OBS" moodCode="EVN">
      <code code="18" codeSystem="2.16.840.1.113883.3.989.2.1.1.19"/><value xsi:type="ED" nullFlavor="UNK"/>
    </observation></component>
  </organizer></subjectOf2>
  {% for reaction in case.reactions %}{{ render_reaction(case, reaction) }}{% endfor %}
  <subjectOf2 typeCode="SBJ"><organizer classCode="CATEGORY" moodCode="EVN">
    <code code="4" codeSystem="2.16.840.1.113883.3.989.2.1.1.20"/>
    {% for drug in case.drugs %}{{ render_drug(case, drug) }}{% endfor %}
  </organizer></subjectOf2>
  </primaryRole></subject1>
  {% for drug in case.drugs %}
  {# G.k.1 #}
  <component typeCode="COMP"><causalityAssessment classCode="OBS" moodCode="EVN">
    <code code="20" codeSystem="2.16.840.1.113883.3.989.2.1.1.19"/>
    <value xsi:type="CE" code="{{ ROLE_CODES[drug.role] }}" codeSystem="2.16.840.1.113883.3.989.2.1.1.13"/>
    {{ render_drug_reference(case, drug.name) }}
  </causalityAssessment></component>
  {% endfor %}
  {% for reaction in case.reactions %}
  {% for drug_name in reaction.listed_by_drug %}
  {# G.k.9.i.2.r #}
  <component typeCode="COMP"><causalityAssessment classCode="OBS" moodCode="EVN">
    <code code="39" codeSystem="2.16.840.1.113883.3.989.2.1.1.19"/><value xsi:type="ST">Suspected</value>
    <methodCode><originalText>{{ "Review of the text" if case.is_confirmed else "Automatic text analysis" }}</originalText></methodCode>
    <author typeCode="AUT"><assignedEntity classCode="ASSIGNED"><code><originalText>Sender</originalText></code></assignedEntity></author>
    <subject1 typeCode="SUBJ"><adverseEffectReference classCode="OBS" moodCode="EVN"><id root="{{ derive_uuid(case, 'reaction', reaction.name) }}"/></adverseEffectReference></subject1>
    {{ render_drug_reference(case, drug_name) }}
  </causalityAssessment></component>
  {% endfor %}
  {% endfor %}
  </adverseEventAssessment>
{%- endmacro %}

{% macro render_drug_reference(case, drug_name) -%}
<subject2 typeCode="SUBJ"><productUseReference classCode="SBADM" moodCode="EVN"><id root="{{ derive_uuid(case, 'drug', drug_name) }}"/></productUseReference></subject2>
{%- endmacro %}

{% macro render_reaction(case, reaction) %}
{% set coding = codings.get(reaction.term) %}
  <subjectOf2 typeCode="SBJ"><observation classCode="OBS" moodCode="EVN">
    <id root="{{ derive_uuid(case, 'reaction', reaction.name) }}"/>
    <code code="29" codeSystem="2.16.840.1.113883.3.989.2.1.1.19"/>
    {# E.i.2.1, E.i.1.1 #}
    <value xsi:type="CE" codeSystem="2.16.840.1.113883.6.163"
      {%- if coding %} code="{{ coding.code }}"{% else %} nullFlavor="UNK"{% endif %}
      {%- if meddra_version %} codeSystemVersion="{{ meddra_version }}"{% endif %}>
      <originalText language="eng">{{ (reaction.verbatim or reaction.name)[:250] }}</originalText>
    </value>
    {% for criterion, code in CRITERION_CODES.items() %}
    {# E.i.3.2 #}
    <outboundRelationship2 typeCode="PERT"><observation classCode="OBS" moodCode="EVN">
      <code code="{{ code }}" codeSystem="2.16.840.1.113883.3.989.2.1.1.19"/><value xsi:type="BL" {% if criterion in reaction.criteria %}value="true"{% else %}nullFlavor="NI"{% endif %}/>
    </observation></outboundRelationship2>
    {% endfor %}
    {# E.i.7: 0 is unknown #}
    <outboundRelationship2 typeCode="PERT"><observation classCode="OBS" moodCode="EVN">
      <code code="27" codeSystem="2.16.840.1.113883.3.989.2.1.1.19"/><value xsi:type="CE" code="{{ OUTCOME_CODES.get(reaction.outcome, 0) }}" codeSystem="2.16.840.1.113883.3.989.2.1.1.11"/>
    </observation></outboundRelationship2>
  </observation></subjectOf2>
{% endmacro %}

{% macro render_drug(case, drug) %}
    <component typeCode="COMP"><substanceAdministration classCode="SBADM" moodCode="EVN">
      <id root="{{ derive_uuid(case, 'drug', drug.name) }}"/>
      {# G.k.2.2, G.k.2.3.r.1 #}
      <consumable typeCode="CSM"><instanceOfKind classCode="INST"><kindOfProduct classCode="MMAT" determinerCode="KIND">
        <name>{{ (drug.verbatim or drug.name)[:250] }}</name>
        {% for ingredient in drug.ingredients %}
        <ingredient classCode="ACTI"><ingredientSubstance classCode="MMAT" determinerCode="KIND"><name>{{ ingredient }}</name></ingredientSubstance></ingredient>
        {% endfor %}
      </kindOfProduct></instanceOfKind></consumable>
      {# A detail does not identify its drug, so it is attributed only to a sole suspect. #}
      {% if case.suspect_drugs == [drug] %}{{ render_drug_details(case, drug) }}{% endif %}
    </substanceAdministration></component>
{% endmacro %}

{% macro render_drug_details(case, drug) %}
{% set onset = parse_duration(case.get_reportable_value("onset")) %}
{% set dose_text = case.get_reportable_value("dose") %}
{% set dose = parse_dose(dose_text) %}
      {% for reaction in case.reactions if onset and drug.name in reaction.listed_by_drug %}
      {# G.k.9.i.3.1 #}
      <outboundRelationship1 typeCode="SAS">
        <pauseQuantity value="{{ onset[0] }}" unit="{{ onset[1] }}"/>
        <actReference classCode="OBS" moodCode="EVN"><id root="{{ derive_uuid(case, 'reaction', reaction.name) }}"/></actReference>
      </outboundRelationship1>
      {% endfor %}
      {% if dose_text %}
      {# G.k.4.r.8, G.k.4.r.1 #}
      <outboundRelationship2 typeCode="COMP"><substanceAdministration classCode="SBADM" moodCode="EVN">
        <text>{{ dose_text }}</text>
        {% if dose %}
        <doseQuantity value="{{ dose[0] }}" unit="{{ dose[1] }}"/>
        {% endif %}
      </substanceAdministration></outboundRelationship2>
      {% endif %}
      {# G.k.8: 0 is unknown #}
      <inboundRelationship typeCode="CAUS"><act classCode="ACT" moodCode="EVN">
        <code code="{{ ACTION_CODES.get(case.get_reportable_value('action'), 0) }}" codeSystem="2.16.840.1.113883.3.989.2.1.1.15"/>
      </act></inboundRelationship>
{% endmacro %}

(** * The checker of proof outlines is sound *)
From Coq Require Import List Bool.
From Cuq Require Export Checker Properties.
From Cuq Require Import ScriptProof Reduction LemmasProof HullsProof.

Lemma check_outline_sound (k : kernel) (c : contract) (o : proof_outline) (claimed : list property) :
  check_outline k c o claimed = true -> forall p, In p claimed -> free_of p k c.
Proof.
  unfold check_outline, check_pairs. destruct summarise as [summaries|] eqn:summarised; [|discriminate].
  destruct enclose as [all|] eqn:enclosed; [|discriminate].
  intros [[steady agreed]%andb_prop each]%andb_prop p is_claimed L G i allowed_L consistent_G first.
  destruct (summarise_sound _ _ _ _ _ _ _ summarised allowed_L consistent_G i (proj2 first))
    as (covering%(enclose_covers _ _ _ _ _ _ _ _ enclosed) & lawful & unclaimed).
  revert first. apply (pairs_suffice k c o all); try assumption.
  - intros t fails%unclaimed. apply (eq_true_false_abs _) with (2 := fails), existsb_exists.
    exists p. now destruct p.
  - now apply (proj1 (forallb_forall _ _) each).
Qed.

Theorem check_sound (k : kernel) (c : contract) (o : proof_outline) (claimed : list property) :
  check k c o claimed = true -> forall p, In p claimed -> free_of p k c.
Proof.
  intros [implied checked]%andb_prop p is_claimed L G i allowed_L consistent_G.
  apply (check_outline_sound _ _ _ _ checked p is_claimed L G i);
    [now apply with_lemmas_allowed|now destruct consistent_G; split].
Qed.
